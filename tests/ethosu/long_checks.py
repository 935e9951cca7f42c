"""The static checks on many of Vela's U85 streams, and on changes to them."""

from tests.ethosu.mutations import VELA_FAULTS, assert_caught, mutate_tangled_graphs


def test_many_tangled_graphs(tmp_path):
    streams, caught, tried = mutate_tangled_graphs(range(500), tmp_path, samples=10)
    assert streams["sound"] >= 475 and streams["faulty"] == len(VELA_FAULTS)
    assert_caught(caught, tried)
    # For seed 227, Vela starts a kernel twice and counts it once, so one wait is idle.
    assert caught["wait_removed"] == tried["wait_removed"] - 1
