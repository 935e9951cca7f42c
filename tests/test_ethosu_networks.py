"""Our Ethos-U streams are exact and pass the static checks. ethosu/long_networks.py has more."""

import pytest

from tests.ethosu import vela
from tests.ethosu.awkward_networks import AWKWARD_NETWORKS
from tests.ethosu.networks import assert_folder_exact, try_networks
from tests.harness import CASES

FLOAT_CASES = ("clamp_infinity", "concat_after_add", "resize_nearest_half_pixel")
INTEGER_CASES = sorted(path for path in CASES.glob("*/") if path.name not in FLOAT_CASES)


@pytest.mark.parametrize("first", range(0, 32, 8))
def test_random_networks(first):
    assert try_networks(first, 8) == 8


@pytest.mark.parametrize("name", AWKWARD_NETWORKS)
def test_awkward_networks(name):
    assert try_networks("--text", AWKWARD_NETWORKS[name])


@pytest.mark.parametrize("case", INTEGER_CASES, ids=lambda path: path.name)
def test_cases(case, tmp_path):
    for target in vela.TARGETS:
        assert_folder_exact(case / "model.tosa", case, tmp_path, target)
