"""Ethos-U files and system configurations, beside Vela's and NumPy's."""

import configparser
import re
import struct
import zipfile

import numpy as np
import pytest

from tests.ethosu import vela
from tests.harness import CASES, ROOT, convert, refusal, report

MODEL = CASES / "one_weight_two_convolutions/model.tosa"
TARGET = "ethos-u65-256"
FOR_EXECUTORCH = re.compile(r"\w+_data|scratch_shape|(in|out)put_\w+")


def members(path):
    with np.load(path) as archive:
        return {name: archive[name] for name in archive if not name.endswith("_quantization")}


def is_valid(artifact):
    return report("validate", MODEL, artifact)["bit_exact"]


@pytest.fixture(scope="module")
def velas(tmp_path_factory):
    return vela.convert(MODEL, tmp_path_factory.mktemp("vela") / "vela.npz", TARGET)


@pytest.fixture
def changed(tmp_path, velas):
    """Vela's file with other members. None removes one."""

    def save(**changes):
        kept = {name: v for name, v in (members(velas) | changes).items() if v is not None}
        np.savez(tmp_path / "changed.npz", **kept)
        return tmp_path / "changed.npz"

    return save


@pytest.mark.parametrize("target", [TARGET, "ethos-u85-256"])
def test_our_members_have_velas_names_and_types(tmp_path, target):
    def layout(path):
        return [(k, v.dtype.kind == "S" or v.dtype, v.shape) for k, v in members(path).items()]

    velas = vela.convert(MODEL, tmp_path / "vela.npz", target)
    ours = convert(MODEL, tmp_path / "ours.npz", "--target", target)
    assert layout(ours) == layout(velas)
    # The driver's actions, up to the one that holds the length.
    assert len({members(path)["cmd_data"].tobytes()[:28] for path in (ours, velas)}) == 1
    assert is_valid(ours) and is_valid(velas)
    with zipfile.ZipFile(ours) as archive:
        assert archive.testzip() is None
        assert len(archive.namelist()) == len(layout(ours))


def test_no_constants_are_one_byte_as_in_velas(tmp_path):
    ours = convert(CASES / "identity_only/model.tosa", tmp_path / "ours.npz", "--target", TARGET)
    assert members(ours)["weight_data"].tobytes() == b"\0"


def test_a_compressed_archive_is_read(tmp_path, velas):
    np.savez_compressed(tmp_path / "small.npz", **members(velas))
    assert is_valid(tmp_path / "small.npz")


def test_zip64_sizes_and_a_comment_are_read(tmp_path, velas, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    np.savez(tmp_path / "wide.npz", **members(velas))
    with zipfile.ZipFile(tmp_path / "wide.npz", "a") as archive:
        assert archive.infolist()[1].extra
        archive.comment = b"from a build server"
    assert is_valid(tmp_path / "wide.npz")


def test_the_layout_of_velas_python_core_is_read(velas, changed):
    old = members(velas)
    as_arrays = {k: np.frombuffer(old[k].tobytes(), np.uint8) for k in ("cmd_data", "weight_data")}
    in_4d = {k: old[k][:, 2:].astype(np.int32) for k in ("input_shape", "output_shape")}
    assert is_valid(changed(**as_arrays, **in_4d))


def test_only_what_executorch_reads_is_needed(velas, changed):
    path = changed(**{k: None for k in members(velas) if not FOR_EXECUTORCH.fullmatch(k)})
    assert report("inspect", path)["fast_scratch_bytes"] is None
    assert is_valid(path)


@pytest.mark.parametrize(
    ("status", "changes", "words"),
    [
        (3, {"cmd_data": None}, "a zip archive"),
        (3, {"cmd_data": np.bytes_(b"COP9" * 16)}, "COP"),
        (3, {"cmd_data": np.array([{}])}, "cmd_data: its dtype is '|O'"),
        (3, {"weight_data": None}, "weight_data: the archive has no such member"),
        (3, {"weight_data": np.zeros(4, np.float32)}, "weight_data: its dtype is '<f4'"),
        (3, {"scratch_shape": [1.5]}, "scratch_shape: its dtype is '<f8'"),
        (3, {"scratch_shape": np.array([576], ">i8")}, "not little-endian"),
        (3, {"scratch_shape": [4, 4]}, "scratch_shape holds 2 numbers, not 1"),
        (3, {"scratch_shape": [-1]}, "has -1 bytes"),
        (3, {"scratch_shape": [16]}, "input 0: it needs 576 bytes"),
        (3, {"input_offset": np.array([2**64 - 1], np.uint64)}, "at offset -1"),
        (3, {"input_region": [2**32 + 1]}, "in region 4294967297"),
        (3, {"input_region": [1, 1]}, "input_region holds 2 numbers, not 1"),
        (3, {"output_shape": [[1] * 7]}, "output_shape holds 7 numbers"),
        (4, {"output_shape": np.ones((2, 3), int, order="F")}, "Fortran order"),
        (4, {"output_offset": np.zeros(2**20, int)}, "but the limit is"),
        (4, {"weight_region": 2}, "weight_region is 2, but must be 0"),
        (4, {"variable_offset": [0]}, "it has variables"),
    ],
)
def test_a_wrong_member_is_named(changed, status, changes, words):
    error = refusal(status, "inspect", changed(**changes))
    assert "changed.npz: " in error
    assert words in error


@pytest.mark.parametrize(
    ("method", "field", "value", "status", "words"),
    [
        (zipfile.ZIP_DEFLATED, 24, 2**31 - 1, 3, "it claims 2147483647 bytes"),
        (zipfile.ZIP_DEFLATED, 24, 100, 3, "does not decompress to its 100 bytes"),
        (zipfile.ZIP_DEFLATED, 24, 9000, 3, "does not decompress to its 9000 bytes"),
        (zipfile.ZIP_DEFLATED, 20, 20, 3, "does not decompress"),
        (zipfile.ZIP_STORED, 16, 0, 3, "its checksum is wrong"),
        (zipfile.ZIP_STORED, 8, 1, 4, "it is encrypted"),
        (zipfile.ZIP_BZIP2, 16, 0, 4, "compressed by method 12"),
    ],
)
def test_a_wrong_zip_directory_is_refused(tmp_path, velas, method, field, value, status, words):
    path = tmp_path / "wrong.npz"
    with zipfile.ZipFile(velas) as source, zipfile.ZipFile(path, "w", method) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name))
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"PK\1\2") + field, value)
    path.write_bytes(data)
    assert words in refusal(status, "inspect", path)


def test_what_vela_makes_for_other_drivers_is_refused_by_name(tmp_path):
    path = tmp_path / "other.npz"
    vela.convert(MODEL, path, "ethos-u55-64")
    assert "Ethos-U55 with 64 MACs" in refusal(4, "validate", MODEL, path)
    vela.convert(MODEL, path, TARGET, "--cop-format=COP2", "--separate-io-regions")
    assert "COP2" in refusal(4, "validate", MODEL, path)


def test_an_archive_that_is_cut_short_says_so(tmp_path, velas):
    (tmp_path / "cut.npz").write_bytes(velas.read_bytes()[:-30])
    assert "cut short" in refusal(3, "inspect", tmp_path / "cut.npz")


@pytest.mark.parametrize(
    ("status", "block", "header", "words"),
    [
        (3, b"inputs", b"inputz", "there is no block named 'inputz'"),
        (3, b"outputs", b"inputs\0", "block 'inputs' comes twice"),
        (3, b"outputs", b"vela_end_stream", "block 'outputs' is missing"),
        (3, b"cmd_data", struct.pack("16sI", b"cmd_data", 2**32 - 1), "needs 4294967295 bytes"),
        (3, b"inputs", struct.pack("16sI", b"inputs", 36), "tensors of six dimensions take 40"),
        (4, b"scratch_size", struct.pack("16sIB", b"scratch_size", 4, 1), "a separate .ptd"),
        (4, b"scratch_size", b"persistent_size", "state that outlives a run"),
    ],
)
def test_a_wrong_block_is_named(tmp_path, status, block, header, words):
    path = convert(MODEL, tmp_path / "model.bin", "--target", TARGET)
    data = path.read_bytes()
    at = data.index(block.ljust(16, b"\0"))
    path.write_bytes(data[:at] + header + data[at + len(header) :])
    assert words in refusal(status, "inspect", path)


def velas_ini():
    (path,) = vela.program().parents[1].glob("lib/*/site-packages/ethosu/config_files/Arm/vela.ini")
    return path


def figures(path):
    """Those that tosac uses, of each section, with what it inherits."""
    ini = configparser.ConfigParser()
    ini.read(path)

    def values(name):
        own = {k: float(v) if v[0].isdigit() else v for k, v in ini[name].items()}
        inherited = values(own.pop("inherit")) if "inherit" in own else {}
        return {k: v for k, v in (inherited | own).items() if v and "_max_" not in k}

    return {name: values(name) for name in ini.sections() if "U85" not in name}


def test_the_built_in_systems_have_velas_figures():
    assert figures(ROOT / "ethosu/systems.ini") == figures(velas_ini())


def test_velas_own_ini_gives_what_the_built_in_one_does(tmp_path):
    real = velas_ini()
    text = real.read_text()
    systems = re.findall(r"\[System_Config\.(\w+_U[56]5_\w+)\]", text)
    modes = re.findall(r"\[Memory_Mode\.(\w+)\]", text)
    assert len(systems) >= 6 and len(modes) >= 6
    choices = [(system, "Shared_Sram") for system in systems]
    for system, mode in choices + [("Ethos_U65_Mid_End", mode) for mode in modes]:
        path = tmp_path / "model.npz"
        names = (f"--target={TARGET}", f"--system-config={system}", f"--memory-mode={mode}")
        ours, theirs = (
            (report("convert", MODEL, "-o", path, *names, "--config", ini), path.read_bytes())
            for ini in ("Arm/vela.ini", real)
        )
        assert ours == theirs
