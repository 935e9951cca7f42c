"""Standard output that is full, closed or not a pipe, and limits on a process's files."""

import ctypes
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests.harness import (
    BIN,
    ROOT,
    TIMEOUT_S,
    UPSCALERS,
    assert_identical,
    convert,
    load_all,
    operator,
    random_int8,
    run,
    tensor,
    tosac,
    write_block,
)

MODEL = UPSCALERS[0]
TOSAC = BIN / "tosac"
TO_STDOUT = [
    # Not /dev/stdout, which a faulty build could replace if it ran as root with the stream closed.
    pytest.param([TOSAC, "convert", MODEL, "-o", "/dev/fd/1"], id="tosac"),
    pytest.param([BIN / "model-converter", "-i", MODEL], id="model-converter"),
]
PRINTERS = [
    *TO_STDOUT,
    pytest.param([TOSAC, "inspect", MODEL, "--json"], id="report"),
    pytest.param([TOSAC, "--help"], id="help"),
    pytest.param([BIN / "model-converter", "--version"], id="version"),
    pytest.param([BIN / "upscaler", "--help"], id="upscaler"),
]


def finish(arguments, **options):
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.run(arguments, text=True, timeout=TIMEOUT_S, **options)


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize("arguments", PRINTERS)
def test_a_full_or_closed_standard_output_is_an_error(arguments):
    with open("/dev/full", "wb") as full:
        failures = [
            finish(arguments, stdout=full),
            finish(arguments, preexec_fn=lambda: os.close(1)),
        ]
    for done in failures:
        assert done.returncode == 5 and "cannot write" in done.stderr


@pytest.mark.parametrize("arguments", PRINTERS)
def test_a_closed_pipe_is_never_success(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    quiet = finish(arguments, stdout=writer)
    # Python ignores SIGPIPE, and so then does its child.
    told = finish(arguments, stdout=writer, restore_signals=False)
    os.close(writer)
    assert (quiet.returncode, quiet.stderr) == (-signal.SIGPIPE, "")
    assert told.returncode == 5 and "cannot write" in told.stderr


def test_an_error_keeps_its_exit_code_when_it_cannot_be_printed():
    with open("/dev/full", "wb") as full:
        assert finish([TOSAC, "inspect", "absent.tosa"], stderr=full).returncode == 3


@pytest.mark.parametrize("arguments", TO_STDOUT)
def test_a_redirected_model_is_whole_or_empty(arguments, tmp_path):
    with open(tmp_path / "m.vgf", "wb") as file:
        done = finish(arguments, stdout=file, preexec_fn=limited(resource.RLIMIT_FSIZE, 1000))
    assert done.returncode == 5 and "File too large" in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b""]


@pytest.mark.parametrize("arguments", TO_STDOUT)
def test_a_redirection_that_appends_keeps_what_was_there(arguments, tmp_path):
    expected = subprocess.run(arguments, capture_output=True, check=True).stdout
    (tmp_path / "log").write_bytes(b"earlier")
    with open(tmp_path / "log", "ab") as file:
        assert finish(arguments, stdout=file).returncode == 0
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier" + expected]


def test_python_writes_at_the_streams_own_offset(tmp_path):
    script = "import sys, tosac; tosac.convert(sys.argv[1], '/dev/fd/1'); print('later')"
    env = {"TOSAC_LIBRARY": str(BIN.parent / "lib/libtosac.so"), "PYTHONPATH": ROOT / "python"}
    with open(tmp_path / "log", "wb") as file:
        done = finish([sys.executable, "-c", script, MODEL], stdout=file, env=os.environ | env)
    assert done.returncode == 0, done.stderr
    expected = convert(MODEL, tmp_path / "m.vgf").read_bytes()
    assert (tmp_path / "log").read_bytes() == expected + b"later\n"


def test_an_output_goes_in_a_working_folder_whose_parent_is_closed(tmp_path):
    folder = tmp_path / "closed/open"
    folder.mkdir(parents=True)

    def close_the_parent():
        folder.parent.chmod(0)
        # Drops the two capabilities with which root ignores permissions.
        for capability in (1, 2):
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)

    done = finish([TOSAC, "convert", MODEL, "-o", "m.vgf"], cwd=folder, preexec_fn=close_the_parent)
    folder.parent.chmod(0o700)
    assert done.returncode == 0, done.stderr
    assert (folder / "m.vgf").read_bytes() == convert(MODEL, tmp_path / "m.vgf").read_bytes()


def test_a_link_to_a_closed_stream_is_left_alone(tmp_path):
    link = tmp_path / "stdout"
    link.symlink_to("/proc/self/fd/1")
    done = finish([TOSAC, "convert", MODEL, "-o", link], preexec_fn=lambda: os.close(1))
    assert done.returncode == 5 and link.is_symlink()


def test_a_pipe_that_does_not_block_gets_everything(tmp_path):
    expected = convert(MODEL, tmp_path / "m.json").read_bytes()
    reader, writer = os.pipe()
    assert fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096) < len(expected)
    os.set_blocking(writer, False)
    arguments = [TOSAC, "convert", MODEL, "--format=json", "-o", "/dev/stdout"]
    with subprocess.Popen(arguments, stdout=writer), open(reader, "rb") as stream:
        os.close(writer)
        assert stream.read() == expected


def test_the_report_stays_out_of_a_drawing(tmp_path):
    usual = tosac("inspect", MODEL, "--dot", tmp_path / "m.dot")
    piped = tosac("inspect", MODEL, "--dot", "/dev/stdout")
    assert (piped.stdout, piped.stderr) == ((tmp_path / "m.dot").read_text(), usual.stdout)


def test_a_limit_on_file_size_leaves_the_earlier_file(tmp_path):
    (tmp_path / "m.vgf").write_bytes(b"earlier")
    arguments = [TOSAC, "convert", MODEL, "-o", tmp_path / "m.vgf"]
    done = finish(arguments, preexec_fn=limited(resource.RLIMIT_FSIZE, 1000))
    assert done.returncode == 5 and "m.vgf: cannot write: File too large" in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_more_outputs_than_open_files_and_none_named_by_the_model(tmp_path):
    names = [f"../{i}" for i in range(297)] + [str(tmp_path / "absolute"), ".", "a\nb"]
    block = {
        "tensors": [tensor(name, "INT8", [2]) for name in ["x", *names]],
        "operators": [operator("IDENTITY", ["x"], [name]) for name in names],
        "inputs": ["x"],
        "outputs": names,
    }
    model = write_block(tmp_path / "m.tosa", block)
    np.save(tmp_path / "x.npy", np.int8([1, 2]))
    before = set(tmp_path.iterdir())
    arguments = [TOSAC, "run", model, "--input=x.npy", "--backend=reference", "--output-dir=out"]
    done = finish(arguments, cwd=tmp_path, preexec_fn=limited(resource.RLIMIT_NOFILE, 200))
    assert done.returncode == 0, done.stderr
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out"}
    assert set(os.listdir(tmp_path / "out")) == {f"output_{i}.npy" for i in range(300)}


def test_a_model_may_be_truncated_once_it_is_read(tmp_path):
    picture = random_int8((1, 16, 16, 3))
    model = shutil.copy(MODEL, tmp_path / "m.tosa")
    os.mkfifo(tmp_path / "x.bin")
    arguments = [TOSAC, "run", model, "--input=x.bin", "--backend=reference", "--output-dir=."]
    # Opening the pipe waits until tosac does so: after it reads the model, and before it runs it.
    with (
        subprocess.Popen(arguments, cwd=tmp_path) as process,
        open(tmp_path / "x.bin", "wb") as pipe,
    ):
        os.truncate(model, 0)
        pipe.write(picture.tobytes())
    assert process.returncode == 0
    assert_identical(load_all(tmp_path, "output"), run(MODEL, [picture], "reference"))
