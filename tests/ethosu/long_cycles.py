"""The tables of cycles in docs/ethos-u-cycles.md and docs/ethos-u-compiler.md."""

from statistics import geometric_mean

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


def test_our_streams_are_no_slower_than_velas(tmp_path):
    pairs, ratios, physical = [], [], []
    for name in benchmark_models.NAMES:
        cells = []
        for target in (*vela.TARGETS, *vela.U85_TARGETS):
            ours, theirs = cycles.beside_vela(name, target, tmp_path)
            pairs.append((ours, theirs))
            ratios.append(ours["total_cycles"] / theirs["total_cycles"])
            scratch = sum(ours["size"].values()) / sum(theirs["size"].values())
            cells.append(f"{ratios[-1]:.2f} / {scratch:.2f} |")
            first, second = (
                cycles.estimate(tmp_path / stream, "--records-where-they-lie")["total_cycles"]
                for stream in ("ours.npz", "vela.npz")
            )
            physical.append(first / second)
        print(f"| {name} |", *cells)
    for label, row in (("cycles", ratios), ("with records where they lie", physical)):
        print(f"{label}: geometric mean {geometric_mean(row):.3f}, worst {max(row):.3f}")
    assert geometric_mean(ratios) <= 1
    for ours, theirs in pairs:
        cycles.assert_no_worse(ours, theirs)
