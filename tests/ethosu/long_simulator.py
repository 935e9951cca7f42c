"""Every case, as Vela compiles it for each configuration, is exact in the simulator."""

import pytest

from tests.ethosu import proof, u85_cases, vela
from tests.ethosu.tosa_cases import CASES


@pytest.mark.parametrize("steps", range(len(vela.TARGETS)))
def test_velas_streams_are_exact_and_have_every_covered_mode(tmp_path, steps):
    models = [proof.tosa_model(case, tmp_path, seed=steps) for case in CASES]
    models += proof.litert_models(tmp_path)
    modes = proof.prove(models, steps)
    print(f"{len(CASES)} TOSA and {len(models) - len(CASES)} LiteRT streams, {len(modes)} modes")
    # Some modes need the configuration that their case asks for.
    if steps == 0:
        assert modes == proof.covered_modes()


def test_velas_u85_streams_are_exact_and_have_every_covered_mode(tmp_path):
    models = [proof.tosa_model(case, tmp_path) for case in CASES + u85_cases.CASES]
    tosa_count = len(models)
    litert = proof.litert_models(tmp_path, u85=True)
    models += [model for model in litert if model.name != u85_cases.LITERT_DISAGREEMENT]
    streams = []
    for steps in range(len(vela.U85_TARGETS)):
        streams += proof.prove_each(models, steps, vela.U85_TARGETS)
    modes = set().union(*streams)
    print(f"{tosa_count} TOSA and {len(models) - tosa_count} LiteRT models, {len(modes)} modes")
    print(f"{len(streams)} streams")
    for word in ("chaining", "fast", "sparse"):
        print(f"{word}: {sum(any(word in mode for mode in stream) for stream in streams)} streams")
    assert modes == proof.covered_modes("covered_u85_modes.txt")


def test_mobilenet_at_velas_defaults_on_every_u85(tmp_path):
    model = proof.mobilenet(tmp_path)
    for steps in range(len(vela.U85_TARGETS)):
        assert "CONV into a chain" in proof.prove([model], steps, vela.U85_TARGETS)


def test_mobilenet_in_sram_has_fast_weights(tmp_path):
    model = proof.mobilenet(tmp_path)
    model.flags = u85_cases.SRAM_ONLY
    modes = proof.prove([model], targets=vela.U85_TARGETS)
    assert "fast CONV weights, depth first, for 1 decoders" in modes
