"""Custom shaders give the right results on both back ends, and in Arm's tools."""

import base64
import functools
import struct

import numpy as np
import pytest

from tests import arm_sdk, executorch_rules
from tests.harness import (
    assert_identical,
    convert,
    judge,
    package_dir,
    refusal,
    report,
    run,
    save_all,
    tosac,
)
from tests.shader_models import (
    TYPES,
    Builder,
    View,
    buffer,
    buffers,
    glsl,
    image,
    random,
    sampled,
    tensors,
)

X = random("int32", (3, 5))
GROUPS = (5, 3)
# a * 3 + 1, for tensors of X's type.
SCALE = glsl(
    tensors("int", 2, "a", "result"),
    """int value;
  tensorReadARM(a, uint[](y, x), value);
  tensorWriteARM(result, uint[](y, x), value * 3 + 1);""",
)
# a * 100 + b
COMBINE = glsl(
    tensors("int", 2, "a", "b", "result"),
    """int p, q;
  tensorReadARM(a, uint[](y, x), p);
  tensorReadARM(b, uint[](y, x), q);
  tensorWriteARM(result, uint[](y, x), p * 100 + q);""",
)
AFFINE = glsl(
    buffers("int", "a", "result") + "layout(push_constant) uniform P { int scale; int bias; };",
    "result[x] = a[x] * scale + bias;",
)


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path)


def assert_ours(model, inputs, expected, *options):
    """The model on our kernels, and its VGF on both back ends."""
    vgf = convert(model, model.with_suffix(".vgf"))
    for path, backend in [(model, "compute"), (vgf, "compute"), (vgf, "data-graph")]:
        assert_identical(run(path, inputs, backend, *options), expected)
    return vgf


def assert_everywhere(model, inputs, expected, push=b""):
    """Also our VGF in Arm's scenario runner, and that of Arm's converter in tosac."""
    package_dir("scenario_runner")
    options = []
    if push:
        (model.parent / "push.bin").write_bytes(push)
        options = ["--push-constants", model.parent / "push.bin"]
    vgf = assert_ours(model, inputs, expected, *options)
    assert_identical(arm_sdk.run(vgf, inputs, push), expected)
    if not push:
        assert executorch_rules.problems(vgf) == []
    theirs = arm_sdk.convert(model, model.parent / "arm.vgf")
    for backend in ("compute", "data-graph"):
        assert_identical(run(theirs, inputs, backend, *options), expected)
    return vgf


def test_one_tensor_given_twice(build):
    a = build.op("ABS", build.input(X))
    model = build.save(build.shader(COMBINE, [a, a], [build.like(a)], GROUPS))
    vgf = assert_ours(model, [X], [abs(X) * 101])
    assert_identical(arm_sdk.run(vgf, [X]), [abs(X) * 101])
    assert executorch_rules.problems(vgf) == []
    # Arm's converter loses the second binding, which must not become a read of nothing.
    theirs = arm_sdk.convert(model, model.parent / "arm.vgf")
    assert "binding 1 of set 0, which no input or output has" in refusal(3, "validate", theirs)


def test_a_value_goes_both_through_and_around_a_shader(build):
    a = build.op("ABS", build.input(X))
    b = build.shader(SCALE, [a], [build.like(a)], GROUPS)
    sums = [build.op("ADD", a, b), build.op("ADD", b, a)]
    model = build.save(*sums, build.op("SUB", a, b), build.op("SUB", b, a))
    total, difference = abs(X) * 4 + 1, abs(X) * 2 + 1
    vgf = assert_everywhere(model, [X], [total, total, -difference, difference])
    segments = arm_sdk.describe(vgf)["model_sequence"]["segments"]
    assert [segment["type"] for segment in segments] == ["GRAPH", "COMPUTE", "GRAPH"]


def test_one_weight_on_both_sides_of_a_shader_and_in_it(build):
    weight = random("int32", X.shape, seed=1)
    w = build.constant(weight)
    before = build.op("ADD", build.input(X), w)
    middle = build.shader(COMBINE, [before, w], [build.like(w)], GROUPS)
    model = build.save(build.op("SUB", middle, w))
    assert_everywhere(model, [X], [(X + weight) * 100])


@pytest.mark.parametrize(
    ("dtype", "channels", "vk_format", "layout", "prefix"),
    [
        ("float32", 1, "R32_SFLOAT", "r32f", ""),
        ("float16", 4, "R16G16B16A16_SFLOAT", "rgba16f", ""),
        ("int8", 4, "R8G8B8A8_SINT", "rgba8i", "i"),
    ],
)
def test_a_7x5_image_has_a_row_pitch_of_its_own(build, dtype, channels, vk_format, layout, prefix):
    pixels = random(dtype, (1, 5, 7, channels))
    code = glsl(
        f"""layout(binding = 0, {layout}) uniform readonly {prefix}image2D a;
        layout(binding = 1, {layout}) uniform writeonly {prefix}image2D result;""",
        "imageStore(result, ivec2(y, x), imageLoad(a, ivec2(x, y)));",
    )
    a = build.op("REVERSE", build.input(pixels))
    turned = build.value(dtype, (1, 7, 5, channels))
    build.shader(code, [image(a, vk_format)], [image(turned, vk_format)], (7, 5))
    result = build.op("REVERSE", turned)
    for reversal in build.block["operators"][::2]:
        reversal["attribute"]["axis"] = 1
    expected = pixels[:, ::-1].transpose(0, 2, 1, 3)[:, ::-1]
    assert_everywhere(build.save(result), [pixels], [expected])


def test_a_17x33_dispatch_that_the_workgroup_does_not_divide(build):
    """The shader checks no bounds, as a write outside a tensor does nothing."""
    values = random("int32", (33, 17))
    code = SCALE.replace("local_size_x = 1, local_size_y = 1", "local_size_x = 8, local_size_y = 8")
    a = build.op("ABS", build.input(values))
    model = build.save(build.op("ABS", build.shader(code, [a], [build.like(a)], (3, 5))))
    assert_ours(model, [values], [abs(values) * 3 + 1])


def test_a_17x33_dispatch_whose_shader_asks_for_the_sizes(build):
    values = random("int8", (33, 17))
    code = glsl(
        tensors("int8_t", 2, "a", "result"),
        """if (x >= tensorSizeARM(result, 1) || y >= tensorSizeARM(result, 0)) return;
  int8_t value;
  tensorReadARM(a, uint[](y, x), value);
  tensorWriteARM(result, uint[](y, x), value + int8_t(x + y));""",
        local=(8, 8),
    )
    a = build.input(values)
    model = build.save(build.shader(code, [a], [build.like(a)], (3, 5)))
    assert_everywhere(model, [values], [values + np.indices((33, 17)).sum(0).astype(np.int8)])


@pytest.mark.parametrize("dtype", TYPES)
def test_each_element_type_with_and_without_narrow_storage(build, dtype):
    """Three at a time from a shifted place, so that runs straddle words and the tensor's edge."""
    values = random(dtype, (3, 7))
    element = TYPES[dtype][2]
    code = glsl(
        tensors(element, 2, "a", "result")
        + f"""void fetch(tensorARM<{element}, 2> from, uint at[2], out {element} run[3]) {{
          tensorReadARM(from, at, run, gl_TensorOperandsOutOfBoundsValueARM, {element}(1));
        }}""",
        f"""{element} run[3];
  fetch(a, uint[](y + 1, x * 3 + 1), run);
  tensorWriteARM(result, uint[](y, x * 3), run);""",
        local=(4, 4),
    )
    a = build.input(values)
    model = build.save(build.shader(code, [a], [build.like(a)]))
    expected = np.pad(values[1:, 1:], ((0, 1), (0, 1)), constant_values=1)
    for options in ([], ["--kernel-path", "descriptors"]):
        assert_identical(run(model, [values], "compute", *options), [expected])


def test_a_sampler_filters_and_has_a_border(build):
    pixels = random("float32", (1, 4, 8, 4))
    code = glsl(
        """layout(binding = 0) uniform sampler2D a;
        layout(binding = 1, rgba32f) uniform writeonly image2D result;""",
        "imageStore(result, ivec2(x, y), textureLod(a, vec2(x, y + 0.5) / vec2(8, 4), 0));",
    )
    rgba = "R32G32B32A32_SFLOAT"
    a = build.op("ABS", build.input(pixels))
    source = sampled(a, rgba, "LINEAR", "CLAMP_TO_BORDER", "OPAQUE_WHITE")
    model = build.save(
        build.op("ABS", build.shader(code, [source], [image(build.like(a), rgba)], (8, 4)))
    )
    left = np.pad(abs(pixels), ((0, 0), (0, 0), (1, 0), (0, 0)), constant_values=1)[:, :, :-1]
    assert_everywhere(model, [pixels], [(left + abs(pixels)) / 2])


def test_one_value_as_a_tensor_a_buffer_and_an_image(build):
    values = random("int32", (1, 3, 5, 1))
    code = glsl(
        """layout(binding = 0) uniform tensorARM<int, 4> t;
        layout(binding = 1) buffer B { int b[]; };
        layout(binding = 2, r32i) uniform readonly iimage2D i;
        layout(binding = 3) buffer R { int result[]; };""",
        """int value;
  tensorReadARM(t, uint[](0, y, x, 0), value);
  result[y * 5 + x] = value * 10000 + b[y * 5 + x] * 100 + imageLoad(i, ivec2(x, y)).x;""",
    )
    a = build.op("ABS", build.input(values))
    views = [a, buffer(a), image(a, "R32_SINT")]
    result = build.shader(code, views, [buffer(build.like(a))], GROUPS)
    vgf = assert_ours(build.save(build.op("SUB", result, a)), [values], [abs(values) * 10100])
    assert executorch_rules.problems(vgf) == []
    assert_identical(arm_sdk.run(vgf, [values]), [abs(values) * 10100])


def test_shaders_in_a_row_with_several_results(build):
    split = glsl(buffers("int", "a", "twice", "less"), "twice[x] = a[x] * 2; less[x] = a[x] - 1;")
    x = build.input(X)
    twice, less = build.like(x), build.like(x)
    build.shader(split, [buffer(x)], [buffer(twice), buffer(less)], (15, 1))
    value = build.shader(COMBINE, [twice, less], [build.like(x)], GROUPS)
    for _ in range(3):
        value = build.shader(SCALE, [value], [build.like(x)], GROUPS)
    model = build.save(value, less, x, value)
    last = (X * 201 - 1) * 27 + 13
    assert_ours(model, [X], [last, X - 1, X, last])
    # Of the four tensors between shaders, no more than two are alive together.
    assert report("bench", model, "--iterations", 1)["scratch_bytes"] == 2 * 64


def test_push_constants(build):
    x = build.input(X)
    views = [buffer(build.op("ABS", x))], [buffer(build.like(x))]
    result = build.shader(AFFINE, *views, (15, 1), push_constants="scale: 4, bias: 4")
    model = build.save(build.op("ADD", result, x))
    assert_everywhere(model, [X], [abs(X) * 7 - 2 + X], push=struct.pack("<2i", 7, -2))


def test_code_and_push_constants_go_to_shaders_by_name_or_position(build, tmp_path):
    value = build.input(X)
    for name in ("first", "second"):
        value = build.shader(None, [buffer(value)], [buffer(build.like(value))], (15, 1), name)
    model = build.save(value)
    source = tmp_path / "a=b.comp"
    source.write_bytes(b"\xef\xbb\xbf" + AFFINE.replace("\n", "\r\n").encode())
    np.save(tmp_path / "p.npy", np.array([2, 1], ">i4"))
    (tmp_path / "q.bin").write_bytes(struct.pack("<2i", 10, 3))
    options = [f"--shader=0={source}", f"--shader=1={source}"]
    options += [f"--push-constants=0={tmp_path}/p.npy", f"--push-constants=1={tmp_path}/q.bin"]
    placeholders = convert(model, tmp_path / "placeholders.vgf")
    for path in (model, placeholders):
        for backend in ("compute", "data-graph"):
            assert_identical(run(path, [X], backend, *options), [X * 20 + 13])
    by_name = [each.replace("=0=", "=first=").replace("=1=", "=second=") for each in options]
    assert report("validate", model, placeholders, *by_name)["bit_exact"]


def test_spirv_with_its_own_entry_point_sets_and_a_uniform_block(build, tmp_path):
    source = tmp_path / "shader.comp"
    source.write_text(
        glsl(
            """layout(set = 2, binding = 7) uniform tensorARM<int, 2> a;
            layout(set = 1, binding = 7) uniform U { ivec2 terms; };
            layout(set = 0, binding = 3) buffer R { int result[]; };""",
            """int value;
  tensorReadARM(a, uint[](y, x), value);
  result[y * 5 + x] = value * terms.x + terms.y + result.length();""",
        )
    )
    spirv = tmp_path / "shader.spv"
    flags = ["--target-env", "vulkan1.3", "-e", "go", "--source-entrypoint", "main"]
    judge("glslang", *flags, source, "-o", spirv)
    x = build.input(X)
    terms = build.constant(np.array([4, 100], np.int32))
    views = [
        View(x, fields={"descriptorset": 2, "binding": 7}),
        View(terms, "UNIFORM_BUFFER", fields={"descriptorset": 1, "binding": 7}),
    ]
    code = base64.b64encode(spirv.read_bytes()).decode()
    fields = {"shader_language": "SPIR-V", "entry_point": "go"}
    model = build.save(
        build.shader(code, views, [buffer(build.like(x), binding=3)], GROUPS, **fields)
    )
    assert_ours(model, [X], [X * 4 + 115])


def test_what_a_shader_leaves_unwritten_is_zero_on_every_run(build, tmp_path):
    count = glsl(buffers("int", "a", "result"), "atomicAdd(result[abs(a[x])], 1);")
    x = build.input(X)
    model = build.save(
        build.shader(count, [buffer(x)], [buffer(build.value("int32", [12]))], (15, 1))
    )
    (given,) = save_all(tmp_path, [X])
    tosac("bench", model, "--input", given, "--iterations", 3, "--output-dir", tmp_path)
    expected = np.bincount(abs(X).ravel(), minlength=12).astype(np.int32)
    assert_identical([np.load(tmp_path / "output_0.npy")], [expected])


@pytest.mark.parametrize("is_image", [False, True])
def test_shaders_that_work_in_place_leave_their_inputs_for_others(build, is_image):
    values = random("int32", (1, 3, 5, 1))
    view, code = buffer, glsl(buffers("int", "a"), "a[y * 5 + x] += 5;")
    if is_image:
        view = functools.partial(image, vk_format="R32_SINT")
        code = glsl(
            "layout(binding = 0, r32i) uniform iimage2D a;",
            "imageStore(a, ivec2(x, y), imageLoad(a, ivec2(x, y)) + 5);",
        )
    x = build.input(values)
    once = build.shader(code, [view(x)], [view(build.like(x), binding=0)], GROUPS)
    twice = build.shader(code, [view(once)], [view(build.like(x), binding=0)], GROUPS)
    model = build.save(build.op("ADD", once, x), twice)
    assert_everywhere(model, [values], [values * 2 + 5, values + 10])


def test_subgroup_operations_on_bytes(build):
    code = glsl(
        """#extension GL_KHR_shader_subgroup_arithmetic : enable
        #extension GL_EXT_shader_subgroup_extended_types_int8 : enable
        """
        + buffers("int", "a", "result"),
        "result[x] = subgroupMax(int8_t(a[x]));",
    )
    x = build.input(X)
    model = build.save(build.shader(code, [buffer(x)], [buffer(build.like(x))], (15, 1)))
    assert_identical(run(model, [X], "compute"), [X])


def test_scalars_pass_through_a_shader(build):
    scalar = np.array(-4, np.int32)
    a = build.op("ABS", build.input(scalar))
    code = glsl(buffers("int", "a", "result"), "result[0] = a[0] * 3;")
    model = build.save(build.op("ADD", build.shader(code, [buffer(a)], [buffer(build.like(a))]), a))
    assert run(model, [scalar], "compute")[0] == 16
    for vgf in (
        convert(model, model.with_suffix(".vgf")),
        arm_sdk.convert(model, model.parent / "a.vgf"),
    ):
        for backend in ("compute", "data-graph"):
            assert run(vgf, [scalar], backend)[0] == 16


def test_validate_and_profile_name_the_shader(build, tmp_path):
    a = build.op("ABS", build.input(X))
    b = build.shader(SCALE, [a], [build.like(a)], GROUPS)
    model = build.save(build.op("SUB", b, a))
    (given,) = save_all(tmp_path, [X])
    passed = report("validate", model, "--input", given)
    assert (passed["bit_exact"], passed["custom_shaders"]) == (True, [f"CUSTOM '{b.name}'"])

    other = tmp_path / "other.comp"
    other.write_text(SCALE.replace("* 3", "* 7"))
    changed = convert(model, tmp_path / "changed.vgf", "--shader", other)
    failed = report("validate", model, changed, "--input", given, status=1)
    assert failed["culprit"]["operator"] == f"CUSTOM '{b.name}'"

    kernels = report("bench", model, "--input", given, "--profile")["profile"]
    assert [kernel["operators"][0].split()[0] for kernel in kernels] == ["ABS", "CUSTOM", "SUB"]
