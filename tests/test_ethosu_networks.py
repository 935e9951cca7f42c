"""Our Ethos-U streams are exact and pass the static checks. ethosu/long_networks.py has more."""

import numpy as np
import pytest

from tests.ethosu.awkward_networks import AWKWARD_NETWORKS, U85_NETWORKS
from tests.ethosu.networks import TARGETS, assert_exact, assert_folder_exact, try_networks
from tests.ethosu.transformer import Transformer
from tests.harness import CASES, arm_reference

FLOAT_CASES = ("clamp_infinity", "concat_after_add", "resize_nearest_half_pixel")
INTEGER_CASES = sorted(path for path in CASES.glob("*/") if path.name not in FLOAT_CASES)


@pytest.mark.parametrize("first", range(0, 32, 8))
def test_random_networks(first):
    assert try_networks(first, 8) == 8


@pytest.mark.parametrize("name", AWKWARD_NETWORKS)
def test_awkward_networks(name):
    assert try_networks("--text", AWKWARD_NETWORKS[name])


@pytest.mark.parametrize("name", U85_NETWORKS)
def test_what_only_a_u85_runs(name):
    assert try_networks("--text", U85_NETWORKS[name], "ethos-u85")


def test_transformer_block(tmp_path):
    block = Transformer(seed=0)
    model = block.write(tmp_path / "block.tosa", block.encoder())
    expected = arm_reference(model, block.arrays)
    assert len(np.unique(expected)) > 100
    for target in TARGETS:
        assert_exact(model, block.arrays, expected, tmp_path, target)


@pytest.mark.parametrize("case", INTEGER_CASES, ids=lambda path: path.name)
def test_cases(case, tmp_path):
    for target in TARGETS:
        assert_folder_exact(case / "model.tosa", case, tmp_path, target)
