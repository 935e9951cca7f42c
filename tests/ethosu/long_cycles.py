"""Our estimates for Vela's streams over Vela's own: the table in docs/ethos-u-cycles.md."""

import pytest

from tests.ethosu import benchmark_models, cycles, vela


@pytest.mark.parametrize("name", benchmark_models.NAMES)
def test_our_total_is_near_velas(name, tmp_path):
    stream, ratios, physical = tmp_path / "vela.npz", {}, []
    for target in (*vela.TARGETS, *vela.U85_TARGETS):
        theirs = cycles.velas_total(benchmark_models.obtain(name, target, tmp_path), stream, target)
        ratios[target] = cycles.estimate(stream)["total_cycles"] / theirs
        physical.append(
            cycles.estimate(stream, "--records-where-they-lie")["total_cycles"] / theirs
        )
    title = f"{name} (held out)" if name in benchmark_models.HELD_OUT else name
    for label, row in ((title, ratios.values()), ("with records where they lie", physical)):
        print(f"| {label} |", *(f"{ratio:.2f} |" for ratio in row))
    assert len(ratios) == 9
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=cycles.TOLERANCE)
