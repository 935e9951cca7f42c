"""Our U85 weights are Vela's in every order and format."""

from tests.ethosu import u85_weights


def test_every_order_and_format(tmp_path):
    modes, sizes = u85_weights.compare_with_vela(range(420), tmp_path)
    print(modes)
    assert sum("MACs" in mode for mode in modes) == 9
    assert sum("fast" in mode for mode in modes) == 7
    u85_weights.assert_sizes(*sizes)
