"""Outputs appear whole or not at all, whichever call meets a full disk, an interrupt or a kill."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.faults.injection import command, contents, each_fault, preloading, restore
from tests.harness import (
    BIN,
    CASES,
    ROOT,
    missing,
    numbered,
    one_operator_model,
    operator,
    refusal,
    tensor,
    write_block,
)
from tests.programs import Method, save_program

CASE = CASES / "rescale_unsigned_zero_point"
MODEL = CASE / "model.tosa"
TOSAC = BIN / "tosac"
NO_TMPFILE = {"FAULT_NO_TMPFILE": "1"}


def run(folder, out):
    inputs = [f"--input={path}" for path in numbered(CASE, "input")]
    return command(TOSAC, "run", MODEL, *inputs, "--backend=reference", "--output-dir", out / "a/b")


def extract(folder, out):
    method = Method()
    value = method.input([4])
    for payload in range(3):
        value = method.delegate("../../Backend", payload, [value], method.tensor([4]))
    program = save_program(folder / "m.pte", [method.returning(value)], [b"one", b"two", b"three"])
    return command(TOSAC, "inspect", program, "--extract", out)


def upscaler(folder, out):
    Image.fromarray(np.arange(12, dtype=np.uint8).reshape(2, 2, 3)).save(folder / "in.png")
    outputs = ["-o", out / "a.png", "--side-by-side", out / "b.png"]
    return command(BIN / "upscaler", folder / "in.png", "--backend=reference", *outputs)


WRITERS = {
    "run": run,
    "extract": extract,
    "upscaler": upscaler,
    "convert": lambda _, out: command(TOSAC, "convert", MODEL, "-o", out / "m.vgf"),
    "model-converter": lambda _, out: command(
        BIN / "model-converter", "-i", MODEL, "-o", out / "m"
    ),
    "views": lambda _, out: command(
        TOSAC, "inspect", MODEL, "--html", out / "a", "--dot", out / "b"
    ),
}


@pytest.fixture
def out(tmp_path):
    return tmp_path.resolve() / "out"


@pytest.fixture
def python(out):
    package = {"PYTHONPATH": str(ROOT / "python"), "TOSAC_LIBRARY": str(BIN / "../lib/libtosac.so")}
    with subprocess.Popen(
        [sys.executable, ROOT / "tests/faults/python_writer.py", MODEL, out / "m.vgf"],
        env={**os.environ, **preloading(), **package, "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:

        def write(variables):
            print(json.dumps(variables), file=server.stdin, flush=True)
            message = ""
            for line in server.stderr:
                if line.startswith("status "):
                    return int(line.split()[1]), message
                message += line
            pytest.fail(message)

        yield write


@pytest.fixture
def write(request, tmp_path, out):
    name = request.param
    return request.getfixturevalue(name) if name == "python" else WRITERS[name](tmp_path, out)


@pytest.fixture
def new(write, out):
    restore(out, {})
    status, message = write({})
    assert status == 0, message
    return contents(out)


def earlier_than(new, count=None):
    return {name: b"earlier " + name.encode() for name in sorted(new)[:count]}


def need_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        missing("a temporary folder whose file system has O_TMPFILE")


# The others share the code of `run`.
EACH_KIND = pytest.mark.parametrize("write", ["run", "upscaler", "python"], indirect=True)


def assert_full_disk_loses_nothing(write, out, new, earlier, variables):
    failed_in = set()
    for outcome in each_fault(write, out, earlier, variables):
        assert (outcome.status, outcome.files) in [(0, new), (5, earlier)], outcome
        if outcome.status == 5:
            assert str(out) in outcome.message and "No space left" in outcome.message
            assert earlier or not any(out.iterdir())
            failed_in.add(outcome.call)
    assert failed_in >= {"write", "close"} and failed_in & {"link", "rename"}


@pytest.mark.parametrize("write", [*WRITERS, "python"], indirect=True)
def test_a_full_disk_leaves_the_earlier_files(write, out, new):
    assert_full_disk_loses_nothing(write, out, new, earlier_than(new), {})


@EACH_KIND
def test_a_full_disk_leaves_nothing_in_an_empty_folder(write, out, new):
    assert_full_disk_loses_nothing(write, out, new, {}, {})


@EACH_KIND
def test_a_full_disk_without_unnamed_files(write, out, new):
    assert_full_disk_loses_nothing(write, out, new, earlier_than(new, 1), NO_TMPFILE)


@EACH_KIND
def test_where_links_are_forbidden(write, out, new):
    restore(out, earlier_than(new, 1))
    assert write({"FAULT_NO_LINKS": "1"})[0] == 0
    assert contents(out) == new


def test_a_reproducer_is_saved_whole_or_not_at_all(tmp_path, out):
    # Arm's layer gives the lowest finite number as the maximum of nothing but -inf.
    block = {
        "tensors": [tensor("x", "FP32", [2]), tensor("y", "FP32", [1])],
        "operators": [operator("REDUCE_MAX", ["x"], ["y"], axis=0, nan_mode="PROPAGATE")],
        "inputs": ["x"],
        "outputs": ["y"],
    }
    model = write_block(tmp_path / "max.tosa", block)
    np.save(tmp_path / "x.npy", np.float32([-np.inf, -np.inf]))
    earlier = {"model.tosa": b"earlier", "output_0.npy/in the way": b""}
    restore(out, earlier)
    options = ["--input", tmp_path / "x.npy", "--backend=data-graph", "--save-reproducer", out]
    assert "output_0.npy: cannot write" in refusal(5, "validate", model, *options, arm_layers=True)
    assert contents(out) == earlier


@pytest.mark.parametrize(
    ("write", "number", "variables"),
    [
        ("run", signal.SIGINT, {}),
        ("run", signal.SIGTERM, {"FAULT_ON_THREAD": "1", **NO_TMPFILE}),
        ("model-converter", signal.SIGHUP, {"FAULT_ON_THREAD": "1"}),
        ("upscaler", signal.SIGTERM, NO_TMPFILE),
        ("python", signal.SIGINT, {}),
        ("python", signal.SIGINT, NO_TMPFILE),
    ],
    indirect=["write"],
)
def test_an_interrupt_leaves_all_files_or_none(write, out, new, number, variables):
    earlier = earlier_than(new)
    # A suite that runs in the background or under nohup inherits these as ignored.
    before = signal.signal(number, signal.SIG_DFL)
    try:
        for outcome in each_fault(
            write, out, earlier, {"FAULT_SIGNAL": f"{number:d}", **variables}
        ):
            assert outcome.status == -number, outcome
            assert outcome.files in (earlier, new), outcome
    finally:
        signal.signal(number, before)


@pytest.mark.parametrize("write", ["convert"], indirect=True)
def test_an_ignored_interrupt_stays_ignored(write, out, new):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        for outcome in each_fault(write, out, {}, {"FAULT_SIGNAL": f"{signal.SIGHUP:d}"}):
            assert (outcome.status, outcome.files) == (0, new)
    finally:
        signal.signal(signal.SIGHUP, before)


@EACH_KIND
@pytest.mark.parametrize("count", [0, None], ids=["first time", "again"])
def test_a_kill_leaves_each_file_whole(write, out, new, count):
    need_unnamed_files(out)
    earlier = earlier_than(new, count)
    for outcome in each_fault(write, out, earlier, {"FAULT_SIGNAL": f"{signal.SIGKILL:d}"}):
        assert outcome.status == -signal.SIGKILL
        for name in new:
            assert outcome.files.get(name) in (earlier.get(name), new[name]), outcome
        # Linux replaces a file only with one that has a name.
        if not earlier or outcome.call in ("open", "write"):
            assert outcome.files.keys() <= new.keys(), outcome


@pytest.mark.parametrize("write", ["extract"], indirect=True)
def test_a_back_ends_name_is_no_path(new):
    assert new == {f"delegate_{i}.data": data for i, data in enumerate([b"one", b"two", b"three"])}


@pytest.mark.parametrize("variables", [{}, {"FAULT_SIGNAL": "9"}], ids=["full disk", "kill"])
def test_the_cache_holds_only_whole_entries(tmp_path, out, variables):
    need_unnamed_files(tmp_path)
    model = one_operator_model(tmp_path / "abs.tosa", "ABS", "INT32", [4])
    write = command(TOSAC, "validate", model, "--backend=compute", "--cache-dir", out)
    assert write({})[0] == 0
    whole = contents(out)
    # One entry is enough, and each run takes a device.
    earlier = dict(sorted(whole.items())[1:])
    for outcome in each_fault(write, out, earlier, variables):
        assert outcome.status == (-signal.SIGKILL if variables else 0), outcome.message
        assert outcome.files in (earlier, whole), outcome.call
