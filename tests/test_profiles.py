"""Target profiles in MLIA's .toml files."""

import pytest

from tests import mlia
from tests.ethosu import vela
from tests.harness import UPSCALERS, convert, refusal, report, tosac
from tests.test_python import tosac as package

MODEL = UPSCALERS[0]
SETTINGS = 'mac = 512\nmemory_mode = "Sram_Only"\nsystem_config = "Ethos_U85_SYS_DRAM_High"\n'
BOARD = f'profile_name = "board"\ntarget_type = "ethos-u85"\n\n[config]\n{SETTINGS}'
FLAGS = ("--memory-mode=Sram_Only", "--system-config=Ethos_U85_SYS_DRAM_High")


def write(folder, text, name="board.toml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def test_mlias_own_profiles_are_the_built_in_ones():
    names = vela.TARGETS + vela.U85_TARGETS
    files = [str(mlia.resource(f"target_profiles/{name}.toml")) for name in names]
    ours, theirs = (mlia.document(MODEL, ",".join(p), "--performance") for p in (names, files))
    assert [each["metrics"] for each in ours["results"]] == [
        each["metrics"] for each in theirs["results"]
    ]


@pytest.mark.parametrize(
    "text",
    [
        BOARD,
        f'target="ethos-u85"\n{SETTINGS}',
        "\ufeff" + BOARD.replace("\n", " # note\r\n"),
        BOARD.replace('"board"', '""'),
    ],
    ids=["present", "older", "windows", "nameless"],
)
def test_a_profile_stands_for_its_flags(tmp_path, text):
    profile = write(tmp_path, text)
    expected = convert(MODEL, tmp_path / "flags.bin", "--target=ethos-u85-512", *FLAGS).read_bytes()
    assert convert(MODEL, tmp_path / "m.bin", "--target", profile).read_bytes() == expected
    assert package.convert(MODEL, format="bin", target=profile) == expected
    assert mlia.document(MODEL, profile)["target"]["profile_name"] == "board"
    assert mlia.cycles(MODEL, profile) == mlia.cycles(MODEL, "ethos-u85-512", *FLAGS)


def test_a_flag_replaces_the_profiles_setting(tmp_path):
    profile = write(tmp_path, BOARD)
    target = mlia.document(MODEL, profile, "--memory-mode=Shared_Sram")["target"]
    assert target["configuration"]["memory_mode"] == "Shared_Sram"
    assert report("validate", MODEL, "--target", profile)["device"] == "ethos-u85-512"
    assert "is an input" in refusal(
        2, "convert", MODEL, "--target", profile, "-o", profile, "--format=bin"
    )


def test_a_profile_finds_its_ini_beside_it(tmp_path):
    ini = "[System_Config.Mine]\ncore_clock=1e8\n[Memory_Mode.Sram_Only]\narena_cache_size=99000"
    write(tmp_path, ini, "mine.ini")
    text = BOARD.replace("Ethos_U85_SYS_DRAM_High", "Mine") + 'config = "mine.ini"'
    configuration = mlia.document(MODEL, write(tmp_path, text))["target"]["configuration"]
    assert (configuration["core_clock"], configuration["arena_cache_size"]) == (1e8, 99000)


def test_an_unknown_setting_gets_a_warning(tmp_path):
    done = tosac("check", MODEL, "-t", write(tmp_path, BOARD + "sram = 4\n[backend.vela]\na = 1"))
    assert done.stderr.count("warning") == 1
    assert "board.toml: line 8: a profile has no setting 'sram'" in done.stderr


@pytest.mark.parametrize(
    ("status", "old", "new", "words"),
    [
        (3, "512", '"512"', "line 5: mac must be a whole number"),
        (3, "512", "500", "there is no target 'ethos-u85-500'"),
        (3, "memory_mode", "memory-mode", "the profile has no memory_mode"),
        (3, '"Sram_Only"', "Sram_Only", "line 6: this is not TOML"),
        (3, "target_type", "type", "the profile has no target_type"),
        (3, "mac", "a." * 9000 + "mac", "it has 18137 bytes, but a profile"),
        (3, "mac", "a." * 8000 + "mac", "the profile has no mac"),
        (4, "ethos-u85", "cortex-a", "the profile is for 'cortex-a'"),
    ],
    ids=range(8),
)
def test_a_wrong_profile_is_named(tmp_path, status, old, new, words):
    error = refusal(status, "check", MODEL, "-t", write(tmp_path, BOARD.replace(old, new)))
    assert f"board.toml: {words}" in error
