"""What a release wrote opens whole in every later one. See docs/compatibility.md."""

import json
import shutil
import struct
import zlib

import pytest

from tests.compatibility.releases import RELEASES
from tests.harness import load_all, numbered, report, tosac


def stored_with(key):
    cases = [
        pytest.param(release / "stored", name, facts, id=f"{release.name} {name}")
        for release in RELEASES
        for name, facts in json.loads((release / "stored.json").read_text()).items()
        if key in facts
    ]
    assert cases
    return pytest.mark.parametrize(("stored", "name", "facts"), cases)


def as_far_as(value, recorded):
    """`value` without the fields that `recorded` lacks."""
    if isinstance(value, dict) and isinstance(recorded, dict):
        return {key: as_far_as(value[key], recorded[key]) for key in recorded if key in value}
    if isinstance(value, list) and isinstance(recorded, list) and len(value) == len(recorded):
        return list(map(as_far_as, value, recorded))
    return value


@stored_with("inspect")
def test_a_model_holds_what_it_held(stored, name, facts):
    found = report("inspect", stored / name, "--dump")
    assert as_far_as(found, facts["inspect"]) == facts["inspect"]


@stored_with("data")
def test_a_model_gives_what_it_gave(stored, name, facts, tmp_path):
    data = stored / facts["data"]
    expected = numbered(data, "output")
    # Without inputs the model is an identity, which so reads the outputs of its release.
    inputs = [f"--input={path}" for path in numbered(data, "input") or expected]
    for backend in facts["backends"]:
        out = tmp_path / backend
        options = [*facts["options"], "--backend", backend, "--output-dir", out]
        if report("run", name, *inputs, *options, cwd=stored)["backend"] == "simulator":
            # Its tensors always have six dimensions.
            actual, right = ([a.tobytes() for a in load_all(f, "output")] for f in (out, data))
        else:
            actual, right = (
                [p.read_bytes() for p in f] for f in (numbered(out, "output"), expected)
            )
        assert right and actual == right


@stored_with("target")
def test_a_profile_means_what_it_meant(stored, name, facts):
    done = tosac("check", stored / "network.tosa", "-t", stored / name, "--json")
    assert as_far_as(json.loads(done.stdout)["target"], facts["target"]) == facts["target"]
    assert done.stderr == ""


def entries_of_kind(cache, kind):
    """Each one's path, the lines of its key, and its value, as docs/formats.md lays them out."""
    for path in cache.glob("v1/*.entry"):
        data = path.read_bytes()
        end = 32 + struct.unpack_from("<Q", data, 8)[0]
        if data[32:].startswith(kind + b"\n"):
            yield path, data[32:end].split(b"\n"), data[end:]


@pytest.mark.usefixtures("only_lavapipe")
@stored_with("schedule")
def test_a_cache_still_serves_and_its_tuning_still_holds(stored, name, facts, tmp_path):
    cache = shutil.copytree(stored / name, tmp_path / "cache")
    before = {path: path.read_bytes() for path in cache.glob("v1/*")}
    options = ["--backend=compute", "--device=llvmpipe", "--cache-dir"]
    assert report("validate", stored / "network.vgf", *options, cache)["bit_exact"]
    assert {path: path.read_bytes() for path in before} == before

    # Choices belong to a driver, so the stored ones are given to whichever version this is.
    tosac("validate", stored / facts["model"], *options, tmp_path / "fresh")
    [(_, [_, driver, *_], _)] = entries_of_kind(tmp_path / "fresh", b"pipelines")
    [(path, lines, value)] = entries_of_kind(cache, b"choices")
    key = b"\n".join([*lines[:-1], driver])
    header = path.read_bytes()[:32]
    entry = header[:8] + struct.pack("<Q", len(key)) + header[16:] + key + value
    (cache / f"v1/{zlib.crc32(key):08x}{zlib.adler32(key):08x}.entry").write_bytes(entry)

    [result] = report("check", stored / facts["model"], "-t", "vulkan", *options[1:], cache)[
        "results"
    ]
    kernels = [each for each in result["entities"] if each["kind"] == "kernel"]
    assert facts["schedule"] in [each["attributes"]["schedule"] for each in kernels]
