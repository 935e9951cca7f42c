"""A wrong custom shader is refused by name, before any driver sees it."""

import base64

import numpy as np
import pytest

from tests.harness import convert, refusal, save_all
from tests.shader_models import Builder, buffer, buffers, glsl, image, random, sampled, tensors

X = random("int32", (1, 3, 5, 1))
COPY = glsl(buffers("int", "a", "result"), "result[x] = a[x];")
PUSHED = glsl(
    buffers("int", "a", "result") + "layout(push_constant) uniform P { int p; };", "result[x] = p;"
)
SAMPLED = glsl(
    "layout(binding = 0) uniform isampler2D a; layout(binding = 1) buffer R { int result[]; };",
    "result[0] = textureLod(a, vec2(0), 0).x;",
)


def spirv(data):
    return {"shader_language": "SPIR-V", "shader_code": base64.b64encode(data).decode()}


def model_of(folder, code=COPY, view=buffer, **fields):
    build = Builder(folder)
    x = build.input(X)
    return build.save(build.shader(code, [view(x)], [buffer(build.like(x))], **fields))


def run_error(status, model, *options):
    (given,) = save_all(model.parent, [X])
    out = model.parent / "out"
    error = refusal(status, "run", model, "--input", given, "--output-dir", out, *options)
    assert not out.exists()
    return error


@pytest.mark.parametrize(
    ("status", "fields", "words"),
    [
        (3, {"entry_point": None}, "entry_point is missing"),
        (3, {"workgroup_sizes": [1, 0, 1]}, "each of workgroup_sizes must be a whole number"),
        (3, {"workgroup_sizes": "4"}, "must be a list of three numbers"),
        (3, {"input_0_binding": -1}, "input_0_binding must be a whole number"),
        (3, {"output_0_binding": 9}, "uses binding 1 of set 0, which no input or output has"),
        (4, {"input_0_vkformat": "VK_FORMAT_BC7"}, "'VK_FORMAT_BC7' is not a supported format"),
        (4, {"input_0_vkdescriptortype": "\x1b[31m"}, "must be one of: VK_DESCRIPTOR_TYPE_"),
        (3, {"push_constants": "four"}, "must be like 'scale: 4, bias: 4'"),
        (3, {"code": COPY.replace("a[x]", "b[x]")}, "'b' : undeclared identifier"),
        (3, {"code": '#version 460\n#include "common.glsl"'}, "the GLSL does not compile"),
        (
            4,
            {
                "code": COPY.replace(
                    "a[x];", "\n#define M" + " + x" * 400 + "\nx" + " M" * 200 + ";"
                )
            },
            "an expression in the GLSL has more than 2048 operators",
        ),
        (3, {"shader_language": "SPIR-V"}, "shader_code is not base64"),
        (3, spirv(b"abc"), "not a whole number of words"),
        (3, spirv(b"\x03\x02\x23\x07" + bytes(40)), "not valid for Vulkan"),
        (3, {"view": lambda x: x}, "it is a TENSOR_ARM, but the shader declares a STORAGE_BUFFER"),
        (3, {"view": lambda x: image(x, "R32G32_SINT")}, "needs a tensor [H,W,2] or [1,H,W,2]"),
        (3, {"view": lambda x: image(x, "R32_SFLOAT")}, "is for fp32, but the tensor is int32"),
        (
            3,
            {"view": lambda x: x, "code": glsl(tensors("int", 2, "a"), "tensorSizeARM(a, 0);")},
            "input 0: it is int32[1,3,5,1], but the shader declares rank 2",
        ),
        (
            3,
            {"code": glsl("layout(binding = 1) buffer R { int r[99]; };", "r[98] = 1;")},
            "of 60 bytes, but the shader's block has 396",
        ),
    ],
)
def test_convert_and_run_both_refuse(tmp_path, status, fields, words):
    model = model_of(tmp_path, **fields)
    vgf = tmp_path / "model.vgf"
    for error in (refusal(status, "convert", model, "-o", vgf), run_error(status, model)):
        assert "model.tosa: CUSTOM 't1': " in error
        assert words in error
        assert "\x1b" not in error
    assert not vgf.exists()


@pytest.mark.parametrize(
    ("status", "fields", "words"),
    [
        (4, {"code": None}, "give the code with --shader"),
        (4, {"shader_language": "HLSL"}, "dxc -spirv"),
        (2, {"code": PUSHED}, "takes 4 bytes of push constants, and has none"),
        (4, {"workgroup_sizes": [1, 2**31 - 1, 1]}, "2147483647 workgroups along y"),
        (4, {"code": glsl("", "", local=(1024, 1024))}, "1048576 invocations in a workgroup"),
        (4, {"code": glsl("shared int s[1 << 20];", "s[x] = 1;")}, "bytes of shared memory"),
        (
            4,
            {"code": SAMPLED, "view": lambda x: sampled(x, "R32_SINT", "LINEAR")},
            "input 0: the device cannot filter linearly an image of R32_SINT",
        ),
    ],
)
def test_what_another_runtime_might_run_still_converts(tmp_path, status, fields, words):
    model = model_of(tmp_path, **fields)
    assert words in run_error(status, model)
    assert words in run_error(status, convert(model, tmp_path / "model.vgf"))


def test_wrong_options(tmp_path):
    model = model_of(tmp_path, PUSHED, name="warp")
    values = tmp_path / "values.bin"
    values.write_bytes(bytes(20))
    assert "takes 4 bytes of push constants, but 20" in run_error(
        3, model, "--push-constants", values
    )
    np.save(tmp_path / "wide.npy", [1.0])
    assert "float64[1]; save 32-bit" in run_error(
        3, model, "--push-constants", tmp_path / "wide.npy"
    )
    assert "shader 0 is 'warp'" in run_error(2, model, f"--push-constants=wrap={values}")
    assert "absent.comp" in run_error(3, model, "--shader", tmp_path / "absent.comp")
    assert "needs a device" in run_error(4, model, "--backend", "reference")
    assert "cannot be resized to [1,6,10,1]" in run_error(4, model, "--input-shape", "1x6x10x1")


def test_errors_name_the_operator_and_not_a_vgf_that_the_user_never_saw(tmp_path):
    model = model_of(tmp_path, PUSHED)
    for backend in ("compute", "data-graph"):
        error = refusal(2, "validate", model, "--backend", backend, arm_layers=backend != "compute")
        assert "model.tosa: CUSTOM 't1': the shader takes 4 bytes" in error


def test_a_result_of_unknown_size(tmp_path):
    build = Builder(tmp_path)
    result = build.shader(COPY, [buffer(build.input(X))], [buffer(build.value("int32", [-1]))])
    assert "CUSTOM 't1': it gives int32[?]" in run_error(4, build.save(result))


def test_deeply_nested_attributes(tmp_path):
    build = Builder(tmp_path)
    x = build.input(X)
    result = build.shader(COPY, [buffer(x, sampler="@")], [buffer(build.like(x))])
    attribute = build.block["operators"][0]["attribute"]
    nested = bytes(attribute["implementation_attrs"]).replace(b'"@"', b"[" * 10**5 + b"]" * 10**5)
    attribute["implementation_attrs"] = list(nested)
    assert "input_0_sampler: must be an object" in run_error(3, build.save(result))


def test_convert_does_not_overwrite_a_shader_that_it_reads(tmp_path):
    source = tmp_path / "copy.comp"
    source.write_text(COPY)
    refusal(2, "convert", model_of(tmp_path, None), "--shader", source, "-o", source)
    assert source.read_text() == COPY
