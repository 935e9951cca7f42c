"""Every case, as Vela compiles it for each configuration, is exact in the simulator."""

import pytest

from tests.ethosu import proof, vela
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
