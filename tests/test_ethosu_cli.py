"""The commands on Ethos-U targets."""

import re

import numpy as np
import pytest

from tests.ethosu import vela
from tests.harness import (
    CASES,
    NO_DRIVER,
    UPSCALERS,
    assert_identical,
    convert,
    load_all,
    one_operator_model,
    refusal,
    report,
    save_all,
    tosac,
)

UPSCALER = UPSCALERS[0]
LINEAR = CASES / "linear_640_128/model.tosa"
SHUFFLED = CASES / "io_order_and_unused_input/model.tosa"
U55 = ("--target", "ethos-u55-128")
U65 = ("--target", "ethos-u65-256")


def simulated(artifact, inputs, folder):
    files = [f"--input={path}" for path in save_all(folder, inputs)]
    done = report("run", artifact, *files, "--output-dir", folder, env=NO_DRIVER)
    assert done["backend"] == "simulator"
    return load_all(folder, "output")


def in_six_dimensions(arrays):
    return [array.reshape((1,) * (6 - array.ndim) + array.shape) for array in arrays]


def with_member(source, path, name, change):
    with np.load(source) as archive:
        members = dict(archive)
    np.savez(path, **members | {name: change(members[name])})
    return path


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    return convert(LINEAR, tmp_path_factory.mktemp("linear") / "linear.npz", *U55)


@pytest.mark.parametrize("name", ["model.npz", "model.BIN"])
@pytest.mark.parametrize("case", ["upscaler_random_weights", "io_order_and_unused_input"])
def test_run_gives_the_references_outputs_in_order(tmp_path, case, name):
    artifact = convert(CASES / case / "model.tosa", tmp_path / name, *U65)
    outputs = simulated(artifact, load_all(CASES / case, "input"), tmp_path)
    assert_identical(outputs, in_six_dimensions(load_all(CASES / case, "output")))


@pytest.mark.parametrize("target", vela.TARGETS)
def test_validate_converts_on_the_spot(target):
    done = report("validate", UPSCALER, "--target", target, env=NO_DRIVER)
    assert (done["backend"], done["device"], done["bit_exact"]) == ("simulator", target, True)


def test_the_reports_agree_with_the_file(tmp_path):
    path = tmp_path / "model.npz"
    converted = report("convert", UPSCALER, "-o", path, *U65)
    inspected = report("inspect", path)
    with np.load(path) as archive:
        sizes = {
            "command_bytes": archive["cmd_data"].nbytes,
            "weights_bytes": archive["weight_data"].nbytes,
            "scratch_bytes": archive["scratch_size"],
            "fast_scratch_bytes": archive["scratch_fast_size"],
        }
        assert inspected["outputs"][0]["offset_bytes"] == archive["output_offset"][0]
    for done in (converted, inspected):
        assert {name: done[name] for name in sizes} == sizes
        assert done["target"] == "ethos-u65-256"
    assert converted["size_bytes"] == path.stat().st_size
    assert converted["arena_cache_size"] == 393216
    text = tosac("convert", UPSCALER, "-o", path, *U65).stdout
    assert f"\nweights: {sizes['weights_bytes']} bytes in Dram\n" in text
    assert f"\nfast scratch: {sizes['fast_scratch_bytes']} bytes in Sram\n" in text


def test_the_same_model_gives_the_same_bytes_whatever_the_name(tmp_path, linear):
    again = convert(LINEAR, tmp_path / "model.bin", *U55, "--format", "npz")
    assert again.read_bytes() == linear.read_bytes()


def test_an_npz_without_a_target_is_a_vgf_with_a_warning(tmp_path):
    assert "will be a VGF" in tosac("convert", LINEAR, "-o", tmp_path / "model.npz").stderr
    assert report("inspect", tmp_path / "model.npz")["format"] == "vgf"


def test_options_reach_the_compiler(tmp_path):
    def sizes(*options):
        shape = ("--input-shape", "1x48x48x3")
        done = report("convert", UPSCALER, "-o", tmp_path / "model.npz", *shape, *options)
        return done["scratch_bytes"], done["fast_scratch_bytes"]

    (fastest, none), (smallest, _) = sizes(*U55), sizes(*U55, "--optimise", "Size")
    assert none == 0
    assert smallest < fastest
    assert sizes(*U55, "--arena-cache-size", fastest - 1)[0] < fastest
    assert sizes(*U65, "--memory-mode", "Sram_Only")[1] == 0
    assert sizes(*U65, "--arena-cache-size", 20000)[1] <= 20000 < sizes(*U65)[1]

    board = tmp_path / "board.ini"
    board.write_text("[Memory_Mode.Mine]\ninherit=Memory_Mode.Dedicated_Sram\narena_cache_size=0")
    assert sizes(*U65, "--config=Arm/vela.ini", "--config", board, "--memory-mode=Mine")[1] == 0


def test_a_config_is_an_input(tmp_path):
    board = tmp_path / "board.bin"
    board.write_text("[Memory_Mode.Mine]")
    configs = ("--config=Arm/vela.ini", "--config", board)
    assert "is an input" in refusal(2, "convert", LINEAR, "-o", board, *U55, *configs)


def test_a_variable_becomes_two_ports(tmp_path):
    model = tmp_path / "sum.mlir"
    model.write_text("""
        tosa.variable @total = dense<7> : tensor<4xi32>
        func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
          %0 = tosa.variable_read @total : tensor<4xi32>
          %1 = tosa.add %0, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
          tosa.variable_write @total, %1 : tensor<4xi32>
          return %0 : tensor<4xi32>
        }""")
    done = report("convert", model, "-o", tmp_path / "sum.npz", *U55)
    assert (done["inputs"][1]["name"], done["outputs"][1]["name"]) == ("total", "total_next")
    assert report("validate", model, done["file"])["bit_exact"]


def test_inspect_disassembles(linear):
    done = report("inspect", linear, "--dump")
    assert done["macs"] == 640 * 128
    assert done["op_counts"]["CONV"] == len(re.findall(r"\bCONV\b", done["dump"])) > 0
    assert tosac("inspect", linear, "--dump").stdout.endswith(done["dump"])
    assert "OFM_BASE0" in done["dump"]
    assert "OFM_BASE0" not in tosac("inspect", linear).stdout


@pytest.mark.parametrize("model", [LINEAR, SHUFFLED])
def test_validate_takes_velas_artifact(tmp_path, model):
    """Vela leaves out an input that nothing reads."""
    artifact = vela.convert(model, tmp_path / "vela.npz", "ethos-u65-512")
    done = report("validate", model, artifact)
    assert (done["device"], done["bit_exact"]) == ("ethos-u65-512", True)


def test_validate_finds_a_mismatch(tmp_path):
    add, sub = (
        one_operator_model(tmp_path / f"{op}.tosa", op, "INT32", [2, 8], ["a", "b"])
        for op in ("ADD", "SUB")
    )
    done = report("validate", add, convert(sub, tmp_path / "sub.bin", *U55), status=1)
    assert not done["passed"]
    assert "the artifact differs from the model" in done["explanation"]


def test_a_missing_wait_stops_run_and_validate_but_not_inspect(tmp_path):
    """The simulator alone would give the right result."""

    def without_waits(commands):
        words = np.frombuffer(commands.tobytes(), np.uint32).copy()
        waits = [int(line.split()[0].strip(":")) for line in dump if "DMA_WAIT" in line]
        assert waits
        words[8 + np.array(waits)] = 0x12F  # BLOCKDEP 0
        return words.view(np.uint8)

    model = CASES / "nss_shaped_24x40/model.tosa"
    good = convert(model, tmp_path / "good.npz", *U55)
    dump = report("inspect", good, "--dump")["dump"].splitlines()
    bad = with_member(good, tmp_path / "bad.npz", "cmd_data", without_waits)
    inputs = [f"--input={path}" for path in sorted(model.parent.glob("input_*.npy"))]
    assert "DMA" in refusal(3, "run", bad, *inputs, "--output-dir", tmp_path / "out")
    assert "DMA" in refusal(3, "validate", model, bad)
    assert not (tmp_path / "out").exists()
    assert "DMA_WAIT" not in report("inspect", bad)["op_counts"]


def test_inputs_go_by_element_size_and_order(tmp_path, linear):
    (given,) = load_all(LINEAR.parent, "input")
    expected = in_six_dimensions(load_all(LINEAR.parent, "output"))
    for same in (given.ravel(), given.view(np.uint8), *in_six_dimensions([given])):
        assert_identical(simulated(linear, [same], tmp_path), expected)
    for wrong in (given.reshape(2, -1), given.astype(np.int16), given.view("V1")):
        (path,) = save_all(tmp_path, [wrong])
        error = refusal(3, "run", linear, "--input", path, "--output-dir", tmp_path / "out")
        assert "takes 1-byte integers of shape [1,1,1,1,1,640]" in error


@pytest.mark.parametrize(
    ("status", "arguments", "words"),
    [
        (4, "convert MODEL -o m.npz --target ethos-u55-32", "'ethos-u55-32'"),
        (4, "validate MODEL --target ethos-u55-64", "'ethos-u55-64'"),
        (3, "convert MODEL -o m.npz --target board.toml", "board.toml: cannot read"),
        (2, "convert MODEL -o m.npz --target ethos-u55", "ethos-u65-512"),
        (2, "convert MODEL -o m.vgf U55", ".npz"),
        (2, "convert MODEL -o m.npz U55 --format tosa", "--format npz"),
        (2, "convert MODEL -o m.npz --format npz", "--format npz needs an Ethos-U target"),
        (2, "convert MODEL -o m.vgf --optimise size", "--optimise needs an Ethos-U target"),
        (2, "convert MODEL -o m.npz U55 --optimise speed", "performance"),
        (2, "convert MODEL -o m.npz U55 --memory-mode Mine", "Shared_Sram"),
        (2, "convert MODEL -o m.npz U55 --system-config Mine", "Ethos_U55_Deep_Embedded"),
        (2, "convert MODEL -o m.npz U55 --memory-mode Dedicated_Sram", "in the OffChipFlash"),
        (2, "convert MODEL -o m.npz U55 --arena-cache-size 2MB", "not a number of bytes"),
        (2, "convert MODEL -o m.npz U55 --arena-cache-size -1", "from 0 to 4294967296"),
        (4, "convert MODEL -o m.npz U55 --arena-cache-size 100", "100"),
        (3, "convert MODEL -o m.npz U55 --config absent.ini", "absent.ini: cannot read"),
        (2, "convert UPSCALER -o m.npz U55 --input-shape 1x?x8x3", "give --input-shape"),
        (4, "convert FLOAT -o m.npz U55", "CLAMP"),
        (4, "convert NPZ -o m.vgf", "compiled for an Ethos-U"),
        (4, "bench NPZ", "compiled for an Ethos-U"),
        (2, "inspect NPZ --input-shape 2x640", "already compiled"),
        (3, "inspect INPUT", "a NumPy array"),
        (2, "run NPZ --output-dir out", "no --input was given for 'input_0'"),
        (2, "run NPZ --output-dir out --backend compute", "--backend does not apply"),
        (2, "run NPZ --output-dir out --input-shape 2x640", "cannot resize"),
        (2, "validate MODEL U55 --device 0", "--device does not apply"),
        (2, "validate MODEL NPZ --target vulkan", "is for ethos-u55-128"),
        (2, "validate MODEL NPZ --target ethos-u55-256", "is for ethos-u55-128"),
        (2, "validate MODEL MODEL U55", "not an Ethos-U output"),
        (3, "validate UPSCALER NPZ", "input 0 differs"),
        (3, "validate SHUFFLED NPZ", "number 1 and 1"),
    ],
)
def test_refusals_write_nothing(tmp_path, linear, status, arguments, words):
    names = {
        "MODEL": LINEAR,
        "UPSCALER": UPSCALER,
        "SHUFFLED": SHUFFLED,
        "FLOAT": CASES / "clamp_infinity/model.tosa",
        "INPUT": LINEAR.with_name("input_0.npy"),
        "NPZ": linear,
        "U55": "=".join(U55),
    }
    command = [names.get(word, word) for word in arguments.split()]
    assert words in refusal(status, *command, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
