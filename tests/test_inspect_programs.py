"""`tosac inspect` on ExecuTorch's programs, and their payloads in the other commands."""

import random
import subprocess

import numpy as np
import pytest

from tests.harness import (
    BIN,
    CASES,
    assert_identical,
    convert,
    corpus,
    load_all,
    refusal,
    report,
    tosac,
)
from tests.programs import Method, call, save_program, write_program

CASE = CASES / "linear_640_128"
MODEL, MACS = CASE / "model.tosa", 640 * 128
QUANTISE, DEQUANTISE = (f"quantized_decomposed::{de}quantize_per_tensor" for de in ("", "de"))
HOSTILE = '\x1b[2J"</script><img src=x>\n'


@pytest.fixture(scope="module")
def payloads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("payloads")
    stream = convert(MODEL, folder / "model.bin", "--target", "ethos-u55-128")
    return stream.read_bytes(), convert(MODEL, folder / "model.vgf").read_bytes()


def constant_method(name, value):
    method = Method(name)
    return method.returning(method.literal(value))


@pytest.fixture(scope="module")
def split(tmp_path_factory, payloads):
    """A stream in a segment, floats on the CPU and an inline VGF. Another method comes first."""
    m = Method()
    x = m.kernel(QUANTISE, [m.input([1, 640], "FLOAT")], [0.5, -3], m.tensor([1, 640]))
    x = m.delegate("EthosUBackend", 0, [x], m.tensor([1, 128]), "SEGMENT", [("target", b"u55")])
    x = m.kernel(DEQUANTISE, [x], [0.25, 7], m.tensor([1, 128], "FLOAT"))
    x = m.kernel("aten::repeat", [x], [[1, 5]], m.tensor([1, 640], "FLOAT"))
    x = m.kernel(QUANTISE, [x], [0.125, 0], m.tensor([1, 640]))
    x = m.delegate("VgfBackend", 0, [x], m.tensor([1, 128]))
    x = m.kernel(DEQUANTISE, [x], [2.0, 1], m.tensor([1, 128], "FLOAT", offset=0))
    view = m.tensor([128], "FLOAT", offset=0)
    other = Method("other")
    y = other.delegate("XnnpackBackend", 1, [other.input([2])], other.tensor([3]))
    plans = [other.returning(y), m.returning(view), constant_method("get_size", 640)]
    path = tmp_path_factory.mktemp("split") / "split.pte"
    return save_program(path, plans, [payloads[1], b"{opaque}"], [payloads[0]])


def ports(tensors):
    return [(each["dtype"], each["shape"], each["scale"], each["zero_point"]) for each in tensors]


def findings(done):
    return {each["kind"]: each for each in done["findings"]}


def test_regions_ports_and_payloads(split, payloads):
    done = report("inspect", split)
    assert ports(done["inputs"]) == [("fp32", [1, 640], 0.5, -3)]
    assert ports(done["outputs"]) == [("fp32", [128], 2.0, 1)]
    assert [region["delegate"] for region in done["regions"]] == [None, 0, None, 1, None]
    between = {f"{name}.out": 1 for name in (DEQUANTISE, "aten::repeat", QUANTISE)}
    assert done["regions"][2]["op_counts"] == between
    stream, vgf, opaque = done["delegates"]
    assert ports(stream["inputs"]) == [("int8", [1, 640], 0.5, -3)]
    assert ports(stream["outputs"]) == [("int8", [1, 128], 0.25, 7)]
    assert stream["specs"] == [{"key": "target", "value": "u55"}]
    keys = ("backend", "storage", "format", "target", "size_bytes", "macs", "method")
    assert [[each[key] for key in keys] for each in (stream, vgf, opaque)] == [
        ["EthosUBackend", "segment", "bin", "ethos-u55-128", len(payloads[0]), MACS, "forward"],
        ["VgfBackend", "inline", "vgf", None, len(payloads[1]), MACS, "forward"],
        ["XnnpackBackend", "inline", None, None, 8, None, "other"],
    ]
    assert done["macs"] == 2 * MACS
    assert [done["op_counts"][name] for name in ("CONV", "CONV2D", "aten::repeat.out")] == [1, 1, 1]
    other, constant = done["other_methods"]
    assert (other["regions"][0]["delegate"], other["macs"]) == (2, None)
    assert constant["values"] == ["640"]
    text = tosac("inspect", split).stdout
    for words in ("2 delegated regions", "scale 0.25 and zero point 7", "'get_size': 640"):
        assert words in text


def test_findings_name_the_cause_and_the_cost(split):
    found = findings(report("inspect", split))
    assert found.keys() == {"fragmentation", "float-island"}
    assert "split once by 1 aten::repeat.out" in found["fragmentation"]["message"]
    assert found["fragmentation"]["bytes"] == 128 + 640
    assert found["float-island"]["bytes"] == 4 * (128 + 640)


def test_a_split_in_integers_is_no_float_island(tmp_path, payloads):
    done = report("inspect", write_program(tmp_path / "model.pte", payloads[0]))
    assert findings(done).keys() == {"fragmentation"}
    assert (len(done["delegates"]), done["macs"]) == (1, 2 * MACS)


def test_the_dump_has_each_call_with_its_arguments(split):
    done = report("inspect", split, "--dump")
    calls = done["operators"]
    assert calls[2]["attributes"] == {"scale": 0.25, "zero_point": 7}
    assert calls[3]["attributes"] == {"argument_1": "[1,5]"}
    assert all(a["outputs"] == b["inputs"] for a, b in zip(calls, calls[1:], strict=False))
    assert done["other_methods"][0]["operators"][0]["type"] == "XnnpackBackend"
    assert "XnnpackBackend at delegate 0" in tosac("inspect", split, "--dump").stdout


def test_branches_and_buffers_keep_their_dataflow(tmp_path):
    m = Method()
    x, buffer, chosen = m.input([4]), m.tensor([4], offset=0), m.tensor([4])
    for name in ("aten::sin", "aten::cos"):
        result = m.kernel(name, [x], [], m.tensor([4]))
        m.instructions.append(call("MoveCall", move_from=result, move_to=chosen))
    total = m.kernel("aten::add", [chosen, buffer], [], m.tensor([4]))
    m.kernel("aten::copy_", [total], [], buffer)
    plans = [m.returning(m.kernel("aten::neg", [buffer], [], m.tensor([4])))]
    sin, cos, add, copy, neg = report("inspect", save_program(tmp_path / "m.pte", plans), "--dump")[
        "operators"
    ]
    assert add["inputs"][:2] == sin["outputs"] + cos["outputs"]
    assert add["inputs"][2]["name"] == "state_0"
    assert neg["inputs"] == copy["outputs"]


@pytest.mark.parametrize("in_segment", [False, True])
def test_a_program_with_no_delegate(tmp_path, in_segment):
    m = Method()
    weights = m.tensor([2, 3, 1, 1], "FLOAT", data_buffer_idx=1)
    inputs = [m.input([1, 3, 4, 4], "FLOAT"), weights]
    plans = [
        m.returning(m.kernel("aten::convolution", inputs, [], m.tensor([1, 2, 4, 4], "FLOAT")))
    ]

    def save(data):
        inline = {"constant_buffer": [{}, {"storage": list(data)}]}
        apart = {"segments": [bytes(8) + data], "constant_segment": {"offsets": [0, 8]}}
        return save_program(tmp_path / "model.pte", plans, **(apart if in_segment else inline))

    data = np.arange(6, dtype=np.float32).tobytes()
    done = report("inspect", save(data), "--dump")
    assert (done["delegates"], done["macs"], done["weights_bytes"]) == ([], 96, 24)
    assert done["operators"][0]["attributes"]["tensor_1"]["values"] == [0, 1, 2, 3, 4, 5]
    assert "no delegate" in findings(done)["undelegated"]["message"]
    assert "has 0 delegates" in refusal(4, "bench", save(data))
    assert "nothing is extracted" in tosac("inspect", save(data), "--extract", tmp_path).stderr
    assert "constant 1 needs 24 bytes, but has 23" in refusal(3, "inspect", save(data[:-1]))


def test_integer_ports_have_the_quantisation_that_the_program_records(tmp_path, payloads):
    m = Method()
    y = m.delegate("EthosUBackend", 0, [m.input([1, 640])], m.tensor([1, 128]))
    recorded = {"input0_scale": 0.5, "input0_zp": 3, "forward_output0_scale": 4.0}
    recorded["forward_output0_zp"] = -1
    plans = [m.returning(y), *(constant_method(*each) for each in recorded.items())]
    done = report("inspect", save_program(tmp_path / "model.pte", plans, payloads[:1]))
    expected = [("int8", [1, 640], 0.5, 3), ("int8", [1, 128], 4.0, -1)]
    assert ports(done["inputs"] + done["outputs"]) == expected


def test_extract_writes_each_payload(tmp_path, split, payloads):
    done = report("inspect", split, "--extract", tmp_path / "out")
    names = ["delegate_0.bin", "delegate_1.vgf", "delegate_2.data"]
    files = [tmp_path / "out" / name for name in names]
    assert [each["file"] for each in done["delegates"]] == list(map(str, files))
    assert [file.read_bytes() for file in files] == [*payloads, b"{opaque}"]
    assert "needs an ExecuTorch program" in refusal(2, "inspect", MODEL, "--extract", tmp_path)


@pytest.mark.parametrize(("number", "profile"), [(0, "ethos-u55-128"), (1, "vulkan")])
def test_a_payload_is_a_model_or_an_artifact(tmp_path, split, number, profile):
    payload = f"{split}#{number}"
    tosac("run", payload, "--input", CASE / "input_0.npy", "--output-dir", tmp_path)
    (expected,), (actual,) = load_all(CASE, "output"), load_all(tmp_path, "output")
    assert_identical([actual.reshape(expected.shape)], [expected])
    assert report("validate", MODEL, payload)["bit_exact"]
    assert report("inspect", payload)["macs"] == MACS
    tosac("check", payload, "-t", profile, "--strict")


def test_one_delegate_stands_for_its_program(tmp_path, payloads):
    program = write_program(tmp_path / "model.pte", payloads[1], backend="VgfBackend")
    for command in (["validate"], ["validate", MODEL], ["bench"], ["convert", "-o", "out.tosa"]):
        note = tosac(*command, program, cwd=tmp_path).stderr
        assert "one delegate, VgfBackend, and leaving out 1 VgfBackend, 1 aten::topk.values" in note
    assert report("validate", tmp_path / "out.tosa", f"{program}#0")["bit_exact"]


def test_wrong_ways_to_name_a_payload(tmp_path, split):
    assert f"as in {split}#0" in refusal(4, "bench", split)
    assert "no delegate 3: the program has 3" in refusal(2, "inspect", f"{split}#3")
    assert "no ExecuTorch program" in refusal(2, "inspect", f"{MODEL}#0")
    assert "split.pte#x: cannot read" in refusal(3, "inspect", f"{split}#x")
    assert "absent.pte: cannot read" in refusal(3, "inspect", tmp_path / "absent.pte#0")


def test_a_file_with_that_very_name_wins(tmp_path, split):
    (tmp_path / "m.pte").write_bytes(split.read_bytes())
    (tmp_path / "m.pte#0").write_bytes(MODEL.read_bytes())
    assert report("inspect", tmp_path / "m.pte#0")["format"] == "tosa"


def test_a_program_is_never_overwritten(tmp_path, split):
    program = tmp_path / "delegate_1.vgf"
    program.write_bytes(split.read_bytes())
    assert "is an input" in refusal(2, "convert", f"{program}#1", "-o", program)
    assert "is an input" in refusal(2, "inspect", program, "--extract", tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [split.read_bytes()]


def test_a_payload_that_cannot_be_read_leaves_the_rest(tmp_path, payloads):
    program = write_program(tmp_path / "model.pte", payloads[1][:200], backend="VgfBackend")
    (delegate,) = report("inspect", program)["delegates"]
    assert delegate["problem"] and delegate["macs"] is None
    assert "cannot be read" in tosac("inspect", program).stdout


def test_names_stay_text(tmp_path):
    m, other = Method(HOSTILE), constant_method(HOSTILE, HOSTILE)
    specs = [(HOSTILE, HOSTILE.encode() + b"\xff")]
    x = m.delegate(HOSTILE, 0, [m.input([1])], m.tensor([1]), specs=specs)
    x = m.kernel(HOSTILE, [x], [HOSTILE], m.tensor([1]))
    plans = [m.returning(m.delegate(HOSTILE, 0, [x], m.tensor([1]))), other]
    program = save_program(tmp_path / "model.pte", plans, [b"x"])
    for options in ([], ["--verbose", "--dump"]):
        text = tosac("inspect", program, *options).stdout
        assert "\x1b" not in text and "x>\n" not in text and "\\x1b[2J" in text
    done = report("inspect", program, "--dump")
    assert done["method"] == done["delegates"][0]["backend"] == HOSTILE
    alone = write_program(tmp_path / "alone.pte", b"x", backend=HOSTILE)
    assert "\x1b" not in refusal(3, "bench", alone)


def test_a_damaged_program_never_crashes(tmp_path, payloads):
    m = Method()
    x = m.kernel(QUANTISE, [m.input([1, 640], "FLOAT")], [0.5, -3], m.tensor([1, 640], offset=0))
    y = m.delegate("EthosUBackend", 0, [x], m.tensor([1, 128]), "SEGMENT")
    y = m.kernel("aten::mm", [y, m.tensor([128, 1], data_buffer_idx=1)], [[1]], m.tensor([1, 1]))
    constants = {"segment_index": 0, "offsets": [0, 16]}
    path = tmp_path / "model.pte"
    save_program(path, [m.returning(y)], segments=payloads[:1], constant_segment=constants)
    whole, choices, statuses = path.read_bytes(), random.Random(0), set()
    for _ in range(100):
        data = bytearray(whole)
        data[choices.randrange(len(whole) - len(payloads[0]) + 400)] = choices.randrange(256)
        path.write_bytes(data)
        command = [BIN / "tosac", "inspect", choices.choice([path, f"{path}#0"]), "--dump"]
        statuses.add(subprocess.run(command, capture_output=True, timeout=60).returncode)
    assert {0, 3} <= statuses <= {0, 2, 3, 4}


@pytest.mark.parametrize(
    ("name", "delegates", "storage", "macs"),
    [
        ("ethos_u_minimal_example", 1, "inline", 0),
        ("mobilenet_v2_ethosu", 1, "inline", 300_774_272),
        ("mobilenet_v2_ethosu_11_delegates", 11, "inline", 300_774_272),
        ("mobilenet_v2_vgf", 1, "inline", 300_774_272),
        ("mobilenet_v2_vgf_segments", 1, "segment", 300_774_272),
    ],
)
def test_the_corpus_opens(name, delegates, storage, macs):
    done = report("inspect", corpus(f"pte/{name}.pte"), "--dump")
    assert [(d["storage"], d["problem"]) for d in done["delegates"]] == [
        (storage, None)
    ] * delegates
    assert done["macs"] == macs
    assert bool(done["findings"]) == (delegates > 1)


def test_the_fragmented_program_of_the_corpus():
    program = corpus("pte/mobilenet_v2_ethosu_11_delegates.pte")
    done = report("inspect", program)
    assert [region["delegate"] for region in done["regions"][1::2]] == list(range(11))
    assert [region["op_counts"]["aten::add.out"] for region in done["regions"][2:-1:2]] == [1] * 10
    assert "split 10 times by 10 aten::add.out" in findings(done)["fragmentation"]["message"]
    parts = sorted(corpus("tosa").glob("mobilenet_v2_part*.tosa"))
    for delegate, part in zip(done["delegates"], parts, strict=True):
        source = report("inspect", part)
        assert delegate["macs"] == source["macs"]
        assert delegate["op_counts"]["CONV"] == source["op_counts"]["CONV2D"]
        for side in ("inputs", "outputs"):
            assert [p["shape"] for p in delegate[side]] == [p["shape"] for p in source[side]]
    assert report("validate", parts[9], f"{program}#9")["bit_exact"]


def test_the_extracted_vgf_is_the_one_cut_out_by_others(tmp_path):
    tosac("inspect", corpus("pte/mobilenet_v2_vgf.pte"), "--extract", tmp_path)
    expected = corpus("vgf/mobilenet_v2_executorch.vgf").read_bytes()
    assert (tmp_path / "delegate_0.vgf").read_bytes() == expected
