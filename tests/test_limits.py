"""Small files that ask for much are refused, within a cap on memory."""

import functools
import itertools
import os
import re
import resource
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from bench.growth.models import write_model
from bench.growth.programs import write_program
from tests.harness import BIN, CASES, ROOT, TIMEOUT_S, convert, operator, tensor, tosac, write_block

CAP_BYTES = 768 << 20
NPU = "ethos-u85-256"
LARGEST = "tensor<2147483647xi8>"


@functools.cache
def is_sanitized():
    return b"__asan_init" in (BIN / "tosac").read_bytes()


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))


def capped(*arguments, status, program="tosac", env=None, **options):
    """AddressSanitizer reserves terabytes, so it runs without the cap."""
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        preexec_fn=None if is_sanitized() else cap_memory,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def assert_past(name, value, *arguments, **options):
    """`value` is a pattern for what the model was found to need."""
    message = capped(*arguments, status=4, **options)
    assert "past the limit of" in message
    assert f"--limit {name}=N raises it" in message
    assert re.search(value, message), message


def constant(name, values, type_):
    return f'{name} = "tosa.const"() <{{values = dense<{values}> : {type_}}}> : () -> {type_}\n'


def shape(name, sizes):
    values = f"dense<{sizes}> : tensor<{len(sizes)}xindex>"
    return f"{name} = tosa.const_shape {{values = {values}}} : () -> !tosa.shape<{len(sizes)}>\n"


def function(arguments, body, results):
    """`results` gives each returned value its type."""
    types = ", ".join(results.values())
    returned = ", ".join(results)
    return f"func.func @main({arguments}) -> ({types}) {{\n{body}return {returned} : {types}\n}}\n"


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "model.mlir").write_text(text)
        return tmp_path / "model.mlir"

    return write


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Ten operators, in each format."""
    folder = tmp_path_factory.mktemp("small")
    source = write_model(folder / "model.mlir", "constants", 10)
    for ending in ("tosa", "json", "vgf"):
        convert(source, folder / f"model.{ending}")
    for ending in ("npz", "bin"):
        convert(source, folder / f"model.{ending}", "--target", NPU)
    write_program(folder / "model.pte", 10, 16)
    np.save(folder / "x.npy", np.zeros((1, 4, 4, 16), np.int8))
    return folder


@pytest.mark.parametrize(
    ("name", "needed", "command"),
    [
        *(("operators", 10, f"inspect model.{each}") for each in ("mlir", "tosa", "json")),
        ("operators", 10, "inspect model.pte"),
        ("operators", 10, "convert model.vgf -o out.tosa"),
        ("operators", 10, "diff model.tosa model.tosa"),
        ("operators", 10, f"check model.tosa -t {NPU}"),
        ("tensor-bytes", 1024, "inspect model.tosa"),
        ("memory-bytes", 1536, "run model.tosa --backend reference --input x.npy --output-dir out"),
        ("npu-weights", 1280, f"convert model.tosa -o out.npz --target {NPU}"),
    ],
)
def test_a_limit_is_exact_and_the_flag_moves_it(small, name, needed, command):
    assert_past(name, rf"\b{needed} ", *command.split(), f"--limit={name}={needed - 1}", cwd=small)
    capped(*command.split(), f"--limit={name}={needed}", status=0, cwd=small)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("npu-operations", "the stream has 2 operations"),
        ("npu-check-steps", r"\d+ steps"),
        ("work", r"the simulator's work comes to \d+"),
        ("memory-bytes", r"the checks need \d+ bytes"),
    ],
)
def test_the_limits_on_a_command_stream(small, name, value):
    command = "run model.bin --input x.npy --output-dir out"
    assert_past(name, value, *command.split(), "--limit", f"{name}=1", cwd=small)


def test_the_simulator_needs_more_memory_than_the_checks(small):
    command = "run model.bin --input x.npy --output-dir out --limit memory-bytes=4K"
    assert_past("memory-bytes", r"the simulator needs up to \d+ bytes", *command.split(), cwd=small)


def test_diff_counts_the_dmas_of_a_stream_as_work(tmp_path):
    model = CASES / "upscaler_random_weights/model.tosa"
    stream = convert(model, tmp_path / "model.npz", "--target", "ethos-u55-128")
    assert_past("work", r"its DMAs copy \d+ bytes", "diff", stream, stream, "--limit", "work=1")


def test_the_constants_of_the_kernels_count_as_memory(tmp_path):
    model = write_model(tmp_path / "model.mlir", "constants", 200)
    arguments = ["bench", model, "--no-cache", "--limit", "memory-bytes=8K"]
    assert "the kernels' constants take" in tosac(*arguments, status=4).stderr
    tosac(*arguments, "--backend", "reference")


def test_the_flag_wins_over_the_environment(small):
    low = {"env": {"TOSAC_LIMITS": "work=1,operators=9"}, "cwd": small}
    assert_past("operators", "10 operators", "inspect", "model.tosa", **low)
    capped("inspect", "model.tosa", "--limit", "operators=1K", status=0, **low)


def test_a_wrong_setting_is_wrong_usage():
    message = capped("inspect", "absent", "--limit", "size=1", status=2)
    assert "--limit: there is no limit 'size'" in message
    assert "file-bytes=16G" in message
    message = capped("inspect", "absent", env={"TOSAC_LIMITS": "work=much"}, status=2)
    assert "TOSAC_LIMITS: work is 'much'" in message


def test_the_manual_gives_every_default():
    defaults = re.findall(r"([a-z-]+)=(\d+[KMGT]?)\b", tosac("inspect", "--help").stdout)
    page = (ROOT / "docs/limits.md").read_text()
    assert defaults == re.findall(r"^\| `([a-z-]+)` \| (\w+) \|", page, re.MULTILINE)


def test_a_vast_file_is_not_read(tmp_path):
    with (tmp_path / "sparse.tosa").open("wb") as file:
        file.truncate(17 << 30)
    assert_past("file-bytes", f"{17 << 30} bytes", "inspect", tmp_path / "sparse.tosa")


@pytest.mark.parametrize("device", ["/dev/zero", "/dev/urandom"])
def test_an_endless_device_is_not_read(device):
    assert f"{device}: this is a device that may never end" in capped("inspect", device, status=4)


def test_an_endless_pipe_stops_at_the_limit():
    """The limit is over half of the cap, so a buffer that doubled would not fit."""
    with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as source:
        arguments = ["inspect", "/dev/stdin", "--limit", "pipe-bytes=512M"]
        assert_past("pipe-bytes", f"{(512 << 20) + 1} bytes", *arguments, stdin=source.stdout)
        source.kill()


def test_a_pipe_at_the_limit_is_read_whole(tmp_path):
    text = write_model(tmp_path / "model.mlir", "constants", 500).read_text()
    assert len(text) > 4 << 16
    arguments = ["convert", "/dev/stdin", "-o", tmp_path / "piped.tosa", "--limit"]
    capped(*arguments, f"pipe-bytes={len(text)}", status=0, input=text)
    direct = convert(tmp_path / "model.mlir", tmp_path / "direct.tosa")
    assert (tmp_path / "piped.tosa").read_bytes() == direct.read_bytes()
    assert_past(
        "pipe-bytes", f"{len(text)} ", *arguments, f"pipe-bytes={len(text) - 1}", input=text
    )


def test_a_splat_of_2_gib(save):
    model = save(function("", constant("%c", 1, LARGEST), {"%c": LARGEST}))
    assert_past("expansion-bytes", "needing 2147483647 more bytes", "inspect", model)


def test_many_splats(save):
    type_ = "tensor<100000000xi8>"
    body = "".join(constant(f"%c{i}", i, type_) for i in range(100))
    model = save(function("", body, {"%c0": type_}))
    assert_past("expansion-bytes", "line 4, .* needing 100000000 more", "inspect", model)


def test_calls_that_double(save):
    type_ = "tensor<1xi32>"
    call = f"({type_}) -> {type_}"
    text = f"func.func private @f30(%x: {type_}) -> {type_} {{ return %x : {type_} }}"
    for i in range(30):
        text += f"""func.func {"private" if i else ""} @f{i}(%x: {type_}) -> {type_} {{
            %a = call @f{i + 1}(%x) : {call}
            %b = call @f{i + 1}(%a) : {call}
            %c = tosa.abs %b : {call}
            return %c : {type_} }}"""
    assert_past("expansion-bytes", "the splats and calls", "inspect", save(text))


def branches(path, depth, width):
    """Each level calls the one below, in both branches of each of its COND_IFs."""

    def level(i):
        names = [str(each) for each in range(width + 1)]
        below = {"then_graph": f"level{i + 1}", "else_graph": f"level{i + 1}"}
        operators = [operator("COND_IF", ["0", "0"], [each], **below) for each in names[1:]]
        return {
            "tensors": [tensor(each, "BOOL", []) for each in names],
            "operators": operators if i < depth else [],
            "inputs": ["0"],
            "outputs": ["1" if i < depth else "0"],
        }

    return write_block(path, level(0), **{f"level{i}": level(i) for i in range(1, depth + 1)})


def test_regions_that_multiply(tmp_path):
    model = branches(tmp_path / "model.tosa", 6, 30)
    assert_past("expansion-bytes", "the reused regions", "inspect", model)


def test_a_long_name_that_many_branches_capture(tmp_path):
    name = "x" * 100_000
    results = [str(i) for i in range(2000)]
    arms = {"then_graph": "arm", "else_graph": "arm"}
    main = {
        "tensors": [
            tensor(name, "BOOL", [], variable=True, variable_name="v", data=[1]),
            *(tensor(each, "BOOL", []) for each in ["c", "short", *results]),
        ],
        "operators": [
            operator("VARIABLE_READ", [name], ["short"]),
            *(operator("COND_IF", ["c"], [each], **arms) for each in results),
        ],
        "inputs": ["c"],
        "outputs": ["0"],
    }
    arm = {"tensors": [], "operators": [], "inputs": [], "outputs": ["short"]}
    assert_past(
        "expansion-bytes", "more bytes", "inspect", write_block(tmp_path / "m.tosa", main, arm=arm)
    )


def test_a_long_name_of_a_variable_that_is_often_read(tmp_path):
    variable = tensor("v", "BOOL", [], variable=True, variable_name="x" * 1_000_000, data=[1])
    block = {"tensors": [variable], "operators": [], "inputs": [], "outputs": ["v"] * 2000}
    assert_past("expansion-bytes", "more bytes", "inspect", write_block(tmp_path / "m.tosa", block))


def test_json_that_would_overflow_a_flatbuffer(tmp_path):
    model = tmp_path / "model.json"
    with model.open("w") as file:
        file.write('{"regions": [{"blocks": [{"inputs": [')
        file.writelines(['"",' * (1 << 20)] * 150)
    message = capped("inspect", model, status=4)
    model.unlink()
    assert "may hold more than the 2 GiB of a flatbuffer" in message


def test_nesting_can_be_raised(tmp_path):
    model = branches(tmp_path / "model.tosa", 7, 1)
    assert_past("nesting", "the nesting depth is 7", "inspect", model)
    for source, result in [(model, "model.mlir"), ("model.mlir", "model.vgf")]:
        capped("convert", source, "-o", result, "--limit", "nesting=7", status=0, cwd=tmp_path)


def test_a_zip_bomb(small, tmp_path):
    with (
        zipfile.ZipFile(small / "model.npz") as source,
        zipfile.ZipFile(tmp_path / "bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
    ):
        for name in source.namelist():
            with bomb.open(name, "w") as member:
                member.write(source.read(name))
                for _ in range(300 if name == "weight_data.npy" else 0):
                    member.write(bytes(1 << 20))
    value = r"weight_data: .* needing 3145\d{5} more"
    assert_past("expansion-bytes", value, "inspect", tmp_path / "bomb.npz")


@pytest.mark.parametrize(
    "command",
    [
        "run model.mlir --backend reference --input x.npy --output-dir out",
        "diff model.mlir model.mlir --seed 0",
        f"validate model.mlir --target {NPU}",
    ],
)
def test_vast_results_are_refused_before_any_is_computed(save, tmp_path, command):
    body = shape("%times", [2147483647])
    for i in range(17):
        body += f"%y{i} = tosa.tile %x, %times : (tensor<1xi8>, !tosa.shape<1>) -> {LARGEST}\n"
    save(function("%x: tensor<1xi8>", body, {f"%y{i}": LARGEST for i in range(17)}))
    np.save(tmp_path / "x.npy", np.zeros(1, np.int8))
    assert_past("memory-bytes", f"{17 * 2147483647 + 1} bytes", *command.split(), cwd=tmp_path)


def test_vast_work_is_refused_before_any_is_done(save):
    image, pooled = "tensor<1x8000x8000x1xi8>", "tensor<1x4001x4001x1xi8>"
    body = f"""%y = tosa.max_pool2d %x {{kernel = array<i64: 4000, 4000>,
        pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}} : ({image}) -> {pooled}\n"""
    model = save(function(f"%x: {image}", body, {"%y": pooled}))
    assert_past("work", r"comes to 409\d{13},", "diff", model, model, "--seed", "0")


def loops(depth, trips, origin="loop"):
    """Loops within loops. With -1 trips they never end."""
    one = "tensor<i32>"
    body = f'%y{depth} = tosa.abs %a{depth} : ({one}) -> {one} loc("y"("{origin}"))\n'
    for i in reversed(range(depth)):
        body = f"""%r{i}:2 = tosa.while_loop (%i{i} = %zero, %a{i + 1} = %a{i})
                : ({one}, {one}) -> ({one}, {one}) {{
            %end{i} = tosa.equal %i{i}, %trips : ({one}, {one}) -> tensor<i1>
            %more{i} = tosa.logical_not %end{i} : (tensor<i1>) -> tensor<i1>
            tosa.yield %more{i} : tensor<i1>
        }} do {{
            {body}
            %next{i} = tosa.add %i{i}, %one : ({one}, {one}) -> {one}
            tosa.yield %next{i}, %y{i + 1} : {one}, {one}
        }}
        %y{i} = tosa.identity %r{i}#1 : ({one}) -> {one}\n"""
    constants = {"%zero": 0, "%one": 1, "%trips": trips}
    start = "".join(constant(name, value, one) for name, value in constants.items())
    return function(f"%a0: {one}", start + body, {"%y0": one})


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [("loop-trips", "10K", "at trip 10241"), ("work", "1G", r"comes to 10737\d{5},")],
)
def test_an_endless_loop_in_the_reference(save, name, setting, value):
    arguments = ["bench", save(loops(1, -1)), "--backend", "reference"]
    assert_past(name, value, *arguments, "--limit", f"{name}={setting}")


@pytest.mark.parametrize(("depth", "trips"), [(1, -1), (6, 100)])
def test_loops_that_unroll_too_far(save, tmp_path, depth, trips):
    arguments = ["convert", save(loops(depth, trips)), "-o", tmp_path / "model.vgf"]
    assert_past("unrolled-operators", r"unrolls to 655\d\d operators", *arguments)


def test_unrolling_can_be_raised(save, tmp_path):
    arguments = ["convert", save(loops(1, 14_000)), "-o", tmp_path / "model.vgf"]
    capped(*arguments, status=4)
    capped(*arguments, "--limit", "unrolled-operators=128K", status=0)


def test_a_long_name_in_a_loop(save, tmp_path):
    model = save(loops(1, 10_000, origin="x" * 1_000_000))
    value = "the names in the unrolled loops"
    assert_past("expansion-bytes", value, "convert", model, "-o", tmp_path / "model.vgf")


def test_folding_stops_at_its_limit(save, tmp_path):
    """One constant of 64 KiB, in each of 23 other orders."""
    type_ = "tensor<16x16x16x16xi8>"
    data = np.random.default_rng(0).bytes(1 << 16)
    body = constant("%c", f'"0x{data.hex()}"', type_)
    orders = list(itertools.permutations(range(4)))[1:]
    for i, order in enumerate(orders):
        perms = f"array<i32: {str(order)[1:-1]}>"
        body += f"%y{i} = tosa.transpose %c {{perms = {perms}}} : ({type_}) -> {type_}\n"
    model = save(function("", body, {f"%y{i}": type_ for i in range(len(orders))}))
    whole = convert(model, tmp_path / "whole.vgf")
    part = convert(model, tmp_path / "part.vgf", "--limit", "folded-bytes=128K")
    assert [path.stat().st_size >> 16 for path in (whole, part)] == [23, 3]
    tosac("validate", model, part, "--backend", "reference")


def test_a_fast_scratch_of_no_stated_size(save, tmp_path):
    """A second input, which nothing reads, is moved to its far end."""
    type_ = "tensor<16xi8>"
    body = f"%y = tosa.bitwise_not %x : ({type_}) -> {type_}\n"
    model = save(function(f"%x: {type_}, %far: {type_}", body, {"%y": type_}))
    path = convert(model, tmp_path / "model.bin", "--target", NPU)
    data = bytearray(path.read_bytes())
    place = data.index(b"inputs".ljust(16, b"\0")) + 32 + 4 + 36 + 28
    np.save(tmp_path / "x.npy", np.zeros(16, np.int8))
    arguments = ["run", path, "--input=x.npy", "--input=x.npy", "--output-dir", "out"]
    struct.pack_into("<ii", data, place, 1 << 20, 2)
    path.write_bytes(data)
    capped(*arguments, status=0, cwd=tmp_path)
    struct.pack_into("<ii", data, place, 2**31 - 16, 2)
    path.write_bytes(data)
    value = f"no stated size .* needing {2**32} more"
    assert_past("expansion-bytes", value, *arguments, cwd=tmp_path)


def test_vast_inputs_are_not_drawn(save):
    arguments = ", ".join(f"%x{i}: {LARGEST}" for i in range(100))
    model = save(function(arguments, "", {"%x0": LARGEST}))
    assert_past("memory-bytes", f"{100 * 2147483647} bytes", "bench", model)


def test_more_ports_than_spirv_holds(save, tmp_path):
    arguments = ", ".join(f"%x{i}: tensor<1xi8>" for i in range(65000))
    model = save(function(arguments, "", {"%x0": "tensor<1xi8>"}))
    message = capped("convert", model, "-o", tmp_path / "model.vgf", status=4)
    assert "65001 inputs and outputs, past SPIR-V's limit of 65000" in message


def test_a_model_too_large_for_json(save, tmp_path):
    type_ = f"tensor<{200 << 20}xi8>"
    model = save(function("", constant("%c", 1, type_), {"%c": type_}))
    options = ["-o", tmp_path / "model.json", "--limit", "expansion-bytes=1G"]
    assert (
        "past the limit of 200 MiB for JSON" in tosac("convert", model, *options, status=4).stderr
    )


def test_a_batch_of_too_many_ethos_u_operations(save, tmp_path):
    type_, result = "tensor<200001x2x2xi8>", "tensor<200001x2x2xi32>"
    zero = "tensor<1xi8>"
    body = constant("%z", 0, zero)
    body += f"%y = tosa.matmul %x, %x, %z, %z : ({type_}, {type_}, {zero}, {zero}) -> {result}\n"
    model = save(function(f"%x: {type_}", body, {"%y": result}))
    message = capped("convert", model, "-o", tmp_path / "model.npz", "--target", NPU, status=4)
    assert "past 200000 operations" in message


def test_model_converter_takes_the_flag_and_the_environment(small):
    arguments = ["-i", "model.tosa", "-o", "out.vgf"]
    options = {"program": "model-converter", "cwd": small, "env": {"TOSAC_LIMITS": "operators=9"}}
    assert_past("operators", "10 operators", *arguments, **options)
    capped(*arguments, "--limit=operators=10", "--limit", "work=1", status=0, **options)
    assert "there is no limit" in capped(*arguments, "--limit=size=1", status=2, **options)


def test_python_sets_limits_through_the_c_api(small):
    script = """if True:
        import pathlib, pytest, tosac
        data = pathlib.Path("model.tosa").read_bytes()
        tosac.set_limits(file_bytes=len(data) - 1, memory_bytes="1K")
        with pytest.raises(tosac.UnsupportedError, match=f"{len(data)} bytes, .* file-bytes"):
            tosac.load(data)
        tosac.set_limits(file_bytes=len(data))
        with pytest.raises(tosac.UnsupportedError, match="1536 bytes .* memory-bytes"):
            tosac.validate(tosac.load(data), backend="reference")
        with pytest.raises(tosac.UsageError, match="there is no limit 'size'"):
            tosac.set_limits(size=1)
    """
    library = {"TOSAC_LIBRARY": str(BIN.parent / "lib/libtosac.so")}
    env = {**os.environ, **library, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run(
        [sys.executable, "-c", script], env=env, cwd=small, check=True, timeout=TIMEOUT_S
    )
