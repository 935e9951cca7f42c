"""Memory and compile time beside Vela's, on the same profiles. Times are shown but not judged."""

import resource

import numpy as np
import pytest

from tests import harness
from tests.ethosu import vela
from tests.ethosu.benchmark_models import with_nearest_resize
from tests.ethosu.weights import assert_vela_reads

UPSCALERS = {
    "upscaler_16x16": harness.UPSCALERS[0],
    "upscaler_270x480": harness.ROOT / "bench/models/upscaler_270x480.tosa",
}
RUNS = 3
SIZES = ("weights", "scratch", "fast scratch", "commands")


def measure(compile_model):
    """The least processor time of a whole process, which other load disturbs less than a clock."""
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        path = compile_model()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    with np.load(path) as file:
        scratch = [int(file[f"{name}_size"].item()) for name in ("scratch", "scratch_fast")]
        sizes = [file["weight_data"].nbytes, *scratch, file["cmd_data"].nbytes]
    return {**dict(zip(SIZES, sizes, strict=True)), "ms": round(1000 * min(times))}


def test_vela_refuses_the_upscaler_itself(tmp_path):
    with pytest.raises(vela.VelaError, match="Resize"):
        vela.convert(harness.UPSCALERS[0], tmp_path / "vela.npz", vela.TARGETS[0])


@pytest.mark.parametrize("goal", ["Performance", "Size"])
@pytest.mark.parametrize("target", vela.TARGETS)
@pytest.mark.parametrize("name", ["mobilenet_v2", *UPSCALERS])
def test_beside_vela(name, target, goal, tmp_path):
    stream, flag = tmp_path / "ours.npz", f"--optimise={goal}"

    def measure_ours(model):
        figures = measure(lambda: harness.convert(model, stream, "--target", target, flag))
        assert_vela_reads(stream, tmp_path)
        return figures

    columns = {}
    if name in UPSCALERS:
        columns["bilinear"] = measure_ours(UPSCALERS[name])
        model = with_nearest_resize(UPSCALERS[name], tmp_path / "nearest.tosa")
    else:
        model = harness.corpus("tosa/mobilenet_v2_int8.tosa")
    ours = columns["tosac"] = measure_ours(model)
    theirs = measure(lambda: vela.convert(model, tmp_path / "vela.npz", target, flag))

    print(f"{'':14}{'Vela':>10}" + "".join(f"{title:>10}{'ratio':>8}" for title in columns))
    for key, base in theirs.items():
        values = [figures[key] for figures in columns.values()]
        cells = [
            f"{value:10}{value / base:8.3f}" if base else f"{value:10}{'':8}" for value in values
        ]
        print(f"{key:14}{base:10}{''.join(cells)}")
    assert ours["weights"] <= 1.02 * theirs["weights"]
    # For size, the two compilers trade one kind of scratch for the other differently.
    kinds = ["scratch", "fast scratch"] if goal == "Size" else ["scratch"]
    for figures in columns.values():
        assert sum(figures[kind] for kind in kinds) <= sum(theirs[kind] for kind in kinds)
