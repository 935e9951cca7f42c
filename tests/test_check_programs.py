"""`tosac check` on what is already compiled: ExecuTorch's programs, and Ethos-U outputs."""

import random
import subprocess

import pytest

from tests import mlia
from tests.ethosu import vela
from tests.harness import BIN, CASES, convert, corpus, refusal, report, tosac
from tests.mlia import advice, check, cycles, entities, metrics, regions
from tests.mlir_models import Chain
from tests.programs import write_program

U55, U85 = "ethos-u55-128", "ethos-u85-256"
BOARD = """profile_name = "board"
target_type = "ethos-u"
[config]
target = "ethos-u85"
mac = 256
system_config = "Ethos_U85_SYS_DRAM_Low"
memory_mode = "Dedicated_Sram"
"""
MODEL = CASES / "upscaler_random_weights/model.tosa"


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    return convert(MODEL, tmp_path_factory.mktemp("stream") / "model.bin", "--target", U85)


@pytest.mark.parametrize("in_segment", [False, True])
def test_regions_and_what_lies_between(tmp_path, stream, in_segment):
    program = write_program(tmp_path / "model.pte", stream.read_bytes(), in_segment)
    compatibility, performance = check(program, U85)
    assert compatibility["status"] == "partial"
    assert regions(compatibility) == [("NPU", 10, 40), ("CPU", 40, 10), ("NPU", 10, 40)]
    assert "split by aten::topk.values" in advice(compatibility, "split")[0]["message"]
    assert "compiled with --memory-mode Sram_Only" in compatibility["warnings"][0]
    compared = tosac("check", program, "-t", f"{U55},{U85}").stdout
    assert f"warning for {U85}: it was compiled with --memory-mode Sram_Only" in compared
    assert metrics(performance)["total_cycles"] == pytest.approx(2 * cycles(MODEL, U85), abs=1)


@pytest.mark.parametrize("profile", [U55, "ethos-u85-512", "vulkan"])
def test_a_stream_for_another_target_says_so(tmp_path, stream, profile):
    for path in (stream, write_program(tmp_path / "model.pte", stream.read_bytes())):
        compatibility, performance = check(path, profile)
        assert compatibility["status"] == "incompatible" and metrics(performance) == {}
        assert f"it is compiled for {U85}" in tosac("check", path, "-t", profile).stdout


def test_a_delegate_that_is_called_twice_is_stored_once(tmp_path, stream):
    program = write_program(tmp_path / "model.pte", stream.read_bytes())
    once, twice = (metrics(check(path, U85)[1]) for path in (stream, program))
    assert twice["mac_count"] == 2 * once["mac_count"]
    assert twice["model_weight_memory"] == once["model_weight_memory"]


def test_a_profiles_path_may_hold_commas(tmp_path, stream):
    board = tmp_path / "a,b.toml"
    board.write_text(BOARD)
    for profiles, count in ((board, 1), (f"{U55},{board},{U85}", 3)):
        assert len(report("check", stream, "-t", profiles)["results"]) == count
    assert "names no profile" in refusal(2, "check", stream, "-t", ",")


def test_a_stream_that_needs_more_sram_than_there_is(stream):
    compatibility, _ = check(stream, U85, "--arena-cache-size=1000")
    assert compatibility["status"] == "incompatible"
    assert "bytes of fast scratch, but the budget is 1000" in compatibility["errors"][0]
    assert "already compiled" in refusal(2, "check", stream, "-t", U85, "--input-shape=1x8x8x3")


def test_names_in_a_program_stay_text(tmp_path, stream):
    def rename(plan):
        plan["operators"][0]["name"] = plan["name"] = "\x1b[2J"
        plan["delegates"][0]["compile_specs"][0]["value"] = list(b"--memory-mode=\x1b[2J\xff")

    for backend in ("EthosUBackend", "\x1b[2J"):
        program = write_program(tmp_path / "m.pte", stream.read_bytes(), True, backend, rename)
        text = tosac("check", program, "-t", f"{U85},vulkan", "--verbose", *mlia.BOTH).stdout
        assert "\x1b" not in text and "\\x1b[2J.values" in text
        assert entities(check(program, U85)[0], "operator")[1]["attributes"]["op_type"][0] == "\x1b"


def test_a_vgf_in_a_program(tmp_path):
    vgf = convert(MODEL, tmp_path / "model.vgf").read_bytes()
    program = write_program(tmp_path / "model.pte", vgf, True, "VgfBackend")
    compatibility, _ = check(program, "vulkan")
    assert [place for place, *_ in regions(compatibility)] == ["GPU", "CPU", "GPU"]
    assert entities(compatibility, "kernel")
    assert "--target-profile vulkan" in tosac("check", program, "-t", U85).stdout


def test_the_stripes_of_velas_cascade_are_joined_into_layers(tmp_path):
    chain = Chain("i8", (1, 128, 128, 3))
    result = chain.conv(chain.conv(chain.conv(chain.input, 32, 3), 32, 3), 3, 3)
    model = convert(chain.write(tmp_path / "m.mlir", result), tmp_path / "m.tosa")
    _, performance = check(vela.convert(model, tmp_path / "m.npz", U55, "--optimise=Size"), U55)
    assert report("inspect", tmp_path / "m.npz")["op_counts"]["CONV"] > 30
    layers = zip(entities(performance, "layer"), performance["breakdowns"], strict=True)
    macs = [metrics(cost)["mac_count"] for layer, cost in layers if "CONV" in layer["name"]]
    assert macs == [128 * 128 * 9 * depths for depths in (96, 1024, 96)]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda plan: plan.update(inputs=[6]), "value 6 is named, but there are 6"),
        (lambda plan: plan.update(operators=[]), "operator 0 is named"),
        (lambda plan: plan.update(delegates=[]), "delegate 0 is named"),
        (lambda plan: plan["delegates"][0].pop("processed"), "delegate 0: it has no payload"),
        (lambda plan: plan["delegates"][0]["processed"].update(index=1), "segment 1 is named"),
        (lambda plan: plan["values"][0]["val"].update(sizes=[-1]), "a dimension of -1"),
        (lambda plan: plan["values"][0]["val"].update(sizes=[2**31 - 1] * 3), "a tensor has over"),
    ],
)
def test_a_wrong_program_is_named(tmp_path, stream, edit, words):
    program = write_program(tmp_path / "model.pte", stream.read_bytes(), True, edit=edit)
    error = refusal(3, "check", program, "-t", U85)
    assert "model.pte: method 'forward': " in error and words in error


def test_a_damaged_program_never_crashes(tmp_path, stream):
    path = write_program(tmp_path / "model.pte", stream.read_bytes(), True)
    whole, choices, statuses = path.read_bytes(), random.Random(0), set()
    path.write_bytes(whole[:-1])
    assert "its payload needs" in refusal(3, "check", path, "-t", U85)
    for _ in range(100):
        data = bytearray(whole)
        data[choices.randrange(len(whole) - stream.stat().st_size)] = choices.randrange(256)
        path.write_bytes(data)
        command = [BIN / "tosac", "check", path, "-t", U85, *mlia.BOTH]
        statuses.add(subprocess.run(command, capture_output=True, timeout=60).returncode)
    assert {0, 3} <= statuses <= {0, 3, 4}


@pytest.mark.parametrize(
    ("name", "profile", "status", "delegates", "first"),
    [
        ("ethos_u_minimal_example", U55, "ok", 1, ("NPU", 2, 1)),
        ("mobilenet_v2_ethosu", U55, "ok", 1, ("NPU", 150528, 1000)),
        ("mobilenet_v2_ethosu_11_delegates", U55, "partial", 11, ("NPU", 150528, 150528)),
        ("mobilenet_v2_vgf", U55, "incompatible", 1, (None, 150528, 1000)),
        ("mobilenet_v2_vgf_segments", "vulkan", "ok", 1, ("GPU", 150528, 1000)),
    ],
)
def test_the_corpus(name, profile, status, delegates, first):
    compatibility, performance = check(corpus(f"pte/{name}.pte"), profile)
    assert compatibility["status"] == status
    delegated = [region for region in regions(compatibility) if region[0] != "CPU"]
    assert (len(delegated), delegated[0]) == (delegates, first)
    if name.startswith("mobilenet_v2_ethosu"):
        assert metrics(performance)["mac_count"] == pytest.approx(300_774_272, rel=0.01)
    if delegates > 1:
        assert "split 10 times by 10 aten::add.out" in advice(compatibility, "split")[0]["message"]
