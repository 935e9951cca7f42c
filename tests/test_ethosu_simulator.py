"""The simulator against Arm's reference model, on Vela's streams. `./dev ethos-u` tries more."""

import numpy as np
import pytest

from tests import harness
from tests.ethosu import proof, u85_cases
from tests.ethosu.tosa_builder import Builder
from tests.ethosu.tosa_cases import CASES, DISAGREEMENTS
from tests.ethosu.vela import BLOCK_STREAM, U85_TARGETS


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


def test_a_u85_stream_of_each_kind(tmp_path):
    kinds = {case.name.split("-")[0]: case for case in u85_cases.CASES}
    models = [proof.tosa_model(case, tmp_path) for case in kinds.values()]
    assert {
        "CONV on int48 accumulators from IFM2 of int64",
        "IFM2 int32 chained",
        "RESIZE_BILINEAR of 16 bits",
        "conditional BRANCH",
        "scattering DMA of planes",
        "weights from IFM2 of int16 for int16, depth first",
    } <= proof.prove(models, targets=U85_TARGETS)


def test_mobilenet_at_velas_defaults_for_a_u85(tmp_path):
    modes = proof.prove([proof.mobilenet(tmp_path)], targets=U85_TARGETS)
    assert "CONV into a chain" in modes


def refusal_to_run(stream, model, folder):
    arguments = [f"--input={path}" for path in harness.save_all(folder, model.inputs)]
    return harness.refusal(4, "run", stream, *arguments, "--output-dir", folder)


def test_velas_streams_from_litert(tmp_path):
    everything = proof.litert_models(tmp_path)
    models = [model for model in everything if model.name.endswith("-int8")]
    assert "operand scale on 8 bits, double rounding" in proof.prove(models)
    assert "input scale with double rounding at bit 11" in proof.prove(models, targets=U85_TARGETS)

    (model,) = [model for model in everything if model.name == u85_cases.LITERT_DISAGREEMENT]
    with proof.vela_compiler() as compile_model:
        stream = compile_model(model, "ethos-u85-256")
    assert "double rounding from 48 bits" in refusal_to_run(stream, model, tmp_path)

    # For a U55 or U65, Vela takes bilinear RESIZE only from LiteRT, with ties away from zero.
    (model,) = [model for model in models if model.name == "bilinear-int8"]
    g = Builder(0)
    result = g.resize(g.input(8, model.inputs[0].shape), "BILINEAR", (4, 2), -1, 1)
    (tosa,) = harness.arm_reference(g.write(tmp_path / "resize.tosa", result), model.inputs)
    excess = tosa.astype(int) - model.expected
    print(f"bilinear: {np.count_nonzero(excess)} of {excess.size} differ")
    assert set(excess[model.expected < 0]) == {0, 1}
    assert set(excess[model.expected >= 0]) == {0}


REFUSED = {
    "shift_right_without_rounding": "SHR, double rounding",
    "resize_shifted-8-8-double-True": "RESIZE_BILINEAR with a shift, double rounding",
}


@pytest.mark.parametrize(
    ("case", "target"),
    [(case, "ethos-u55-128") for case in DISAGREEMENTS]
    + [(case, "ethos-u85-256") for case in u85_cases.DISAGREEMENTS],
    ids=lambda value: getattr(value, "name", value),
)
def test_where_vela_disagrees_with_tosa(tmp_path, case, target):
    model = proof.tosa_model(case, tmp_path)
    with proof.vela_compiler() as compile_model:
        stream = compile_model(model, target)
    if case.name in REFUSED:
        assert REFUSED[case.name] in refusal_to_run(stream, model, tmp_path)
    else:
        differences = proof.count_differences(stream, model)
        print(f"{differences} of {model.expected.size} differ")
        assert differences > 0
