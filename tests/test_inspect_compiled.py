"""`tosac inspect` on VGF files and Ethos-U outputs."""

import numpy as np
import pytest

from tests import arm_sdk
from tests.ethosu import vela
from tests.harness import CASES, CORPUS, UPSCALERS, convert, corpus, judge, refusal, report, tosac
from tests.mlir_models import Chain
from tests.shader_models import Builder, buffer, buffers, glsl

U55, U85 = "ethos-u55-128", "ethos-u85-256"


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    """A graph, a shader and a graph."""
    folder = tmp_path_factory.mktemp("segmented")
    builder = Builder(folder)
    x = builder.op("ABS", builder.input(np.zeros(4, np.int32)))
    code = glsl(buffers("int", "a", "r"), "r[x] = a[x];")
    y = builder.shader(code, [buffer(x)], [buffer(builder.like(x))], (4, 1), name="copy")
    return convert(builder.save(builder.op("CLZ", y)), folder / "model.vgf")


def test_a_container_is_as_arms_tool_reads_it(segmented):
    ours, arms = report("inspect", segmented), arm_sdk.describe(segmented)
    assert [each["type"] for each in ours["segments"]] == ["graph", "compute", "graph"]
    assert ours["segments"][1]["workgroups"] == [4, 1, 1]
    assert ours["op_counts"] == {"ABS": 1, "CLZ": 1, "CUSTOM": 1}
    for segment, expected in zip(ours["segments"], arms["model_sequence"]["segments"], strict=True):
        slots = [slot for each in expected["descriptor_set_infos"] for slot in each["bindings"]]
        assert segment["name"] == expected["name"]
        assert [(each["binding"], each["resource"]) for each in segment["bindings"]] == [
            (slot["binding"], slot["mrt_index"]) for slot in slots
        ]
    assert [
        (r["category"].upper(), "VK_FORMAT_" + r["format"], r["shape"]) for r in ours["resources"]
    ] == [(r["category"], r["vk_format"], r["shape"]) for r in arms["resources"]]
    assert "STORAGE_BUFFER R32_SINT[4]" in tosac("inspect", segmented).stdout


def test_the_disassembly_is_spirv_diss(tmp_path):
    vgf = convert(UPSCALERS[0], tmp_path / "model.vgf")
    judge("vgf_dump", "-i", vgf, "--dump-spirv", "0", "-o", tmp_path / "module.spv")
    expected = judge("spirv-dis", "--raw-id", tmp_path / "module.spv")
    assert "CONV2D" in expected
    assert report("inspect", vgf, "--dump")["dump"].endswith(expected)
    whole, short = (tosac("inspect", vgf, *options).stdout for options in (["--dump"], []))
    assert whole.endswith(expected) and "OpGraph" not in short
    assert "constant R8_SINT[32,3,3,3]" in whole and "constant R8_SINT" not in short


def test_names_in_a_vgf_stay_text(tmp_path, segmented):
    data = segmented.read_bytes()
    for name in (b"graph_", b"copy", b"main"):
        data = data.replace(name, b"\x1b[2J\xff\n"[: len(name)])
    (tmp_path / "model.vgf").write_bytes(data)
    done = tosac("inspect", tmp_path / "model.vgf", "--dump")
    assert "\x1b" not in done.stdout + done.stderr
    assert 'OpEntryPoint GLCompute %4 "\\x1b[2J"' in done.stdout
    assert report("inspect", tmp_path / "model.vgf")["segments"][0]["name"].startswith("\x1b[2J")


def test_a_vgf_whose_graph_cannot_be_read_shows_its_container(tmp_path, segmented):
    path = tmp_path / "model.vgf"
    path.write_bytes(segmented.read_bytes().replace(b"\x03\x02\x23\x07", bytes(4)))
    done = report("inspect", path, "--dump")
    assert (len(done["segments"]), done["op_counts"]) == (3, None)
    assert "not SPIR-V" in done["problem"] and "cannot be disassembled" in done["dump"]
    assert "warning" in tosac("inspect", path).stderr
    assert "not SPIR-V" in refusal(3, "inspect", path, "--dot", tmp_path / "model.dot")
    path.write_bytes(segmented.read_bytes()[:200])
    refusal(3, "inspect", path)


@pytest.mark.parametrize("name", sorted(p.name for p in CORPUS.glob("vgf/*.vgf")) or ["absent"])
def test_the_vgfs_of_the_corpus(name):
    done = report("inspect", corpus(f"vgf/{name}"))
    assert done["segments"][0]["bindings"] and done["vgf_version"].startswith("0.")
    assert (done["problem"] is not None) == name.startswith("container_")


def of_type(done, *types):
    return [each for each in done["operators"] if each["type"] in types]


@pytest.mark.parametrize("target", [U55, U85])
def test_the_layers_of_velas_stream_are_the_models(tmp_path, target):
    model = CASES / "nss_shaped_24x40/model.tosa"
    source = report("inspect", model, "--dump")
    done = report("inspect", vela.convert(model, tmp_path / "m.npz", target), "--dump")

    def described(layer, scale):
        fields = [layer["attributes"][key] for key in ("weight", "input_zp")]
        return str([*fields, layer["outputs"][0]["shape"], scale])

    pairs = zip(of_type(source, "CONV2D"), of_type(source, "RESCALE"), strict=True)
    expected = [described(conv, rescale["attributes"]["scale"]) for conv, rescale in pairs]
    actual = [described(layer, layer["attributes"]["scale"]) for layer in of_type(done, "CONV")]
    assert sorted(actual) == sorted(expected)


def test_alike_layers_in_a_row_stay_apart(tmp_path):
    chain = Chain("i8", (1, 64, 64, 16))
    x = chain.input
    for _ in range(4):
        x = chain.conv(x, 16, 3)
    model = chain.write(tmp_path / "m.mlir", chain.add(x, chain.input))
    stream = convert(model, tmp_path / "m.npz", "--target", U55, "--optimise=size")
    done = report("inspect", stream, "--dump")
    assert done["op_counts"]["CONV"] > 4 and done["layer_counts"] == {"CONV": 4, "ADD": 1}
    reads = [[each["id"] for each in layer["inputs"]] for layer in done["operators"]]
    assert reads[:4] == [[0], [1], [2], [3]] and sorted(reads[4]) == [0, 4]
    assert all(layer["outputs"][0]["shape"] == [1, 64, 64, 16] for layer in done["operators"])


def test_a_cascade_that_starts_in_parts_keeps_its_layers_whole(tmp_path):
    stream = convert(UPSCALERS[0], tmp_path / "m.npz", "--target", U55, "--optimise=size")
    layers = of_type(report("inspect", stream, "--dump"), "CONV")
    assert [layer["outputs"][0]["shape"] for layer in layers] == [
        [1, 32, 32, depth] for depth in (32, 32, 3)
    ]
    assert {layer["attributes"]["pad"] for layer in layers} == {"[1,1,1,1]"}
