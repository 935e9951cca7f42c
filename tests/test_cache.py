"""The disk cache, as the command uses it. runtime/cache has the tests of the store itself."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import UPSCALERS, one_operator_model, refusal, report

NO_VARIABLES = {"TOSAC_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": ""}


def assert_exact(*options, model=UPSCALERS[0], **settings):
    assert report("validate", model, "--backend", "compute", *options, **settings)["bit_exact"]


def entries(folder):
    """A file that is written again gets another inode."""
    return {path: path.stat().st_ino for path in folder.glob("v1/*")}


def test_a_second_run_reuses_every_entry(tmp_path):
    assert_exact("--cache-dir", tmp_path)
    first = entries(tmp_path)
    kinds = {path.read_bytes()[32:].split(b"\n")[0] for path in first}
    assert kinds == {b"plan", b"spirv", b"pipelines"}
    assert_exact("--cache-dir", tmp_path)
    assert entries(tmp_path) == first
    assert_exact("--cache-dir", tmp_path, "--input-shape", "1x9x7x3")
    assert entries(tmp_path).items() > first.items()


@pytest.mark.usefixtures("only_lavapipe")
def test_damaged_entries_are_made_again(tmp_path):
    """Another driver may give its pipelines in another order each time."""
    assert_exact("--cache-dir", tmp_path)
    good = {path: path.read_bytes() for path in entries(tmp_path)}
    damages = [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 4]) + data[-8:],
        lambda data: data.replace(b"tosaccv1", b"tosaccv2"),
        lambda data: b"",
    ]
    assert len(good) >= len(damages)
    for i, (path, data) in enumerate(good.items()):
        path.write_bytes(damages[i % len(damages)](data))
    assert_exact("--cache-dir", tmp_path)
    assert {path: path.read_bytes() for path in entries(tmp_path)} == good


def test_processes_share_a_cache(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: assert_exact("--cache-dir", tmp_path), range(3)))
    assert {path.suffix for path in entries(tmp_path)} == {".entry"}


@pytest.mark.parametrize("disabled", ["false", "true"])
def test_a_start_with_nothing_in_the_drivers_cache(tmp_path, disabled):
    """On lavapipe, further devices then share the compiling."""
    env = {"MESA_SHADER_CACHE_DIR": str(tmp_path), "MESA_SHADER_CACHE_DISABLE": disabled}
    assert_exact("--no-fuse", env=env)


def test_an_unusable_folder_is_no_error(tmp_path):
    (tmp_path / "file").write_text("precious")
    assert_exact("--cache-dir", tmp_path / "file")
    assert (tmp_path / "file").read_text() == "precious"


@pytest.mark.parametrize(
    ("variables", "options", "expected"),
    [
        (["HOME"], [], ["HOME/.cache/tosac"]),
        (["HOME", "XDG_CACHE_HOME"], [], ["XDG_CACHE_HOME/tosac"]),
        (["XDG_CACHE_HOME", "TOSAC_CACHE_DIR"], [], ["TOSAC_CACHE_DIR"]),
        (["TOSAC_CACHE_DIR"], ["--cache-dir", "given"], ["given"]),
        (["HOME", "TOSAC_CACHE_DIR"], ["--no-cache"], []),
        ([], [], []),
    ],
)
def test_where_the_cache_is(tmp_path, variables, options, expected):
    model = one_operator_model(tmp_path / "abs.tosa", "ABS", "INT32", [4])
    env = NO_VARIABLES | {name: str(tmp_path / name) for name in variables}
    env["MESA_SHADER_CACHE_DISABLE"] = "true"
    assert_exact(*options, model=model, env=env, cwd=tmp_path)
    assert [str(path.parent.relative_to(tmp_path)) for path in tmp_path.rglob("v1")] == expected


def test_later_runs_use_what_tune_chose(tmp_path):
    options = [UPSCALERS[0], "--cache-dir", tmp_path, "--iterations", 2]
    tuning = report("tune", *options)
    assert (len(tuning["layers"]), tuning["rejected"]) == (3, 0)
    assert 0 < tuning["tuned_ms"] <= tuning["default_ms"]
    kernels = report("bench", *options, "--profile", "--backend", "compute")["profile"]
    used = {name: kernel["schedule"] for kernel in kernels for name in kernel["operators"]}
    for layer in tuning["layers"]:
        assert used[layer["operator"]] == layer["schedule"]
    assert_exact("--cache-dir", tmp_path)


def test_tune_needs_a_cache_that_it_can_write(tmp_path):
    (tmp_path / "file").touch()
    assert "cache" in refusal(5, "tune", UPSCALERS[0], "--cache-dir", tmp_path / "file")
    assert "cache" in refusal(2, "tune", UPSCALERS[0], env=NO_VARIABLES)


def test_a_folder_and_no_cache_conflict(tmp_path):
    assert "--no-cache" in refusal(2, "bench", UPSCALERS[0], "--no-cache", "--cache-dir", tmp_path)
