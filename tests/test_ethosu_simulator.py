"""The simulator against Arm's reference model, on Vela's streams. `./dev ethos-u` tries more."""

import numpy as np
import pytest

from tests import harness
from tests.ethosu import proof
from tests.ethosu.tosa_builder import Builder
from tests.ethosu.tosa_cases import CASES, DISAGREEMENTS
from tests.ethosu.vela import BLOCK_STREAM


@pytest.mark.parametrize(
    ("program", "graphs", "count"),
    [
        ("mobilenet_v2_ethosu", "mobilenet_v2_int8.tosa", 1),
        ("mobilenet_v2_ethosu_11_delegates", "mobilenet_v2_part*.tosa", 11),
    ],
)
def test_the_streams_of_the_corpus(tmp_path, program, graphs, count):
    streams = BLOCK_STREAM.findall(harness.corpus(f"pte/{program}.pte").read_bytes())
    # The program holds its last part first.
    models = sorted(harness.corpus("tosa").glob(graphs), reverse=True)
    assert len(streams) == count
    for stream, model in zip(streams, models, strict=True):
        block = harness.read_block(model)
        shapes = {tensor["name"]: tensor.get("shape") for tensor in block["tensors"]}
        inputs = [harness.random_int8(shapes[name]) for name in block["inputs"]]
        (tmp_path / "stream.bin").write_bytes(stream)
        expected = [array.flatten() for array in harness.arm_reference(model, inputs)]
        harness.assert_identical(proof.simulate(tmp_path / "stream.bin", inputs), expected)


def test_a_stream_of_each_kind(tmp_path):
    kinds = {case.name.split("-")[0]: case for case in CASES}
    modes = proof.prove([proof.tosa_model(case, tmp_path) for case in kinds.values()])
    assert {
        "CONV per channel on two cores",
        "DEPTHWISE from 16 to 32 bits",
        "DEPTHWISE scaled per channel from int32, double rounding",
        "IFM in upper and lower tiles",
        "table from int8 to int8",
        "table from int16 to int16",
    } <= modes


def test_velas_streams_from_litert(tmp_path):
    models = [model for model in proof.litert_models(tmp_path) if model.name.endswith("-int8")]
    assert "operand scale on 8 bits, double rounding" in proof.prove(models)

    # Vela takes bilinear RESIZE from LiteRT only, and rounds its ties away from zero.
    (model,) = [model for model in models if model.name == "bilinear-int8"]
    g = Builder(0)
    result = g.resize(g.input(8, model.inputs[0].shape), "BILINEAR", (4, 2), -1, 1)
    (tosa,) = harness.arm_reference(g.write(tmp_path / "resize.tosa", result), model.inputs)
    excess = tosa.astype(int) - model.expected
    print(f"bilinear: {np.count_nonzero(excess)} of {excess.size} differ")
    assert set(excess[model.expected < 0]) == {0, 1}
    assert set(excess[model.expected >= 0]) == {0}


@pytest.mark.parametrize("case", DISAGREEMENTS, ids=lambda case: case.name)
def test_where_vela_disagrees_with_tosa(tmp_path, case):
    model = proof.tosa_model(case, tmp_path)
    with proof.vela_compiler() as compile_model:
        stream = compile_model(model, "ethos-u55-128")
    if case.name == "shift_right_without_rounding":
        paths = harness.save_all(tmp_path, model.inputs)
        arguments = [f"--input={path}" for path in paths]
        message = harness.refusal(4, "run", stream, *arguments, "--output-dir", tmp_path)
        assert "SHR, double rounding" in message
    else:
        differences = proof.count_differences(stream, model)
        print(f"{differences} of {model.expected.size} differ")
        assert differences > 0
