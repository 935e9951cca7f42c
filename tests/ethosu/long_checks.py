"""The static checks on many of Vela's U85 streams, and on changes to them."""

from tests.ethosu.mutations import assert_caught, mutate_tangled_graphs


def test_many_tangled_graphs(tmp_path):
    streams, caught, tried = mutate_tangled_graphs(range(500), tmp_path, samples=10)
    assert streams["sound"] >= 475 and streams["faulty"] <= 10
    assert_caught(caught, tried)
    # Vela goes by the bounds of a feature map, so a few of its waits may be idle.
    assert caught["wait_removed"] > 0.99 * tried["wait_removed"]
