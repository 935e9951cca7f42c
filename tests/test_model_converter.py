"""The flags of model-converter, beside those of Arm's."""

import json
import re
import resource
import struct

import numpy as np
import pytest

from tests import executorch_rules
from tests.harness import (
    CASES,
    arm_reference,
    assert_identical,
    flatc,
    judge,
    load_all,
    model_converter,
    operator,
    package_dir,
    read_block,
    report,
    run,
    tensor,
    write_block,
)
from tests.shader_models import Builder, buffer, buffers, glsl

CASE = CASES / "one_weight_two_convolutions"
MODEL = CASE / "model.tosa"
OP_STRING, OP_IMPORT, OP_EXT_INST, OP_CAPABILITY, OP_CONSTANT, OP_COMPOSITE = 7, 11, 12, 17, 43, 44
REPLICATED_COMPOSITES = 6024
CONV2D, ACC_FP16, ACC_FP32 = 2, 2, 3

CUSTOM = """
func.func @main(%a: tensor<3xf32>, %b: tensor<3xf32>) -> (tensor<3xf32>, tensor<2xi32>) {
  %0 = tosa.abs %a : (tensor<3xf32>) -> tensor<3xf32> loc("model.py":12:3)
  %1:2 = tosa.custom %0, %b
      {domain_name = "DOMAIN", operator_name = "mix", implementation_attrs = "ATTRS"}
      : (tensor<3xf32>, tensor<3xf32>) -> (tensor<3xf32>, tensor<2xi32>)
  %2 = tosa.exp %1#0 : (tensor<3xf32>) -> tensor<3xf32>
  return %2, %1#1 : tensor<3xf32>, tensor<2xi32>
}"""


def text_model(folder, text):
    path = folder / "model.mlir"
    path.write_text(text)
    return path


def abs_model(folder, shape="3", argument="", function=""):
    t = f"tensor<{shape}xf32>"
    body = f"%0 = tosa.abs %x : ({t}) -> {t}\n return %0 : {t}"
    return text_model(folder, f"func.func @main(%x: {t} {argument}) -> {t} {function} {{ {body} }}")


def convolution(folder, weights, op="CONV2D", **location):
    outputs, height, width, channels = weights.shape
    is_float = weights.dtype.kind == "f"
    narrow = {"int8": "INT8", "float16": "FP16", "float32": "FP32"}[weights.dtype.name]
    wide = narrow if is_float else "INT32"
    constants = {
        "w": (narrow, weights),
        "bias": (wide, np.ones(outputs, weights.dtype if is_float else np.int32)),
        "zp": (narrow, np.zeros(1, weights.dtype)),
    }
    if op == "CONV2D":
        attribute, sign = {"pad": [0] * 4, "dilation": [1, 1]}, -1
    else:
        attribute, sign = {"out_pad": [0] * 4}, 1
    size = [4 + sign * (height - 1), 4 + sign * (width - 1)]
    layer = operator(op, ["x", "w", "bias", "zp", "zp"], ["y"], stride=[1, 1], **attribute)
    layer["attribute"]["acc_type"] = wide
    layer["attribute_type"] = layer["attribute_type"].replace("2D", "2d")
    block = {
        "operators": [*(operator("CONST", [], [name]) for name in constants), layer | location],
        "tensors": [
            tensor("x", narrow, [1, 4, 4, channels]),
            tensor("y", wide, [1, *size, outputs]),
            *(tensor(n, t, a.shape, data=list(a.tobytes())) for n, (t, a) in constants.items()),
        ],
        "inputs": ["x"],
        "outputs": ["y"],
    }
    return write_block(folder / "model.tosa", block)


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


@pytest.fixture
def both(arm_sdk, tmp_path):
    """Converts with our program and with Arm's, and returns the two files."""

    def convert(model, *flags, suffix=".vgf"):
        ours, arms = tmp_path / f"ours{suffix}", tmp_path / f"arms{suffix}"
        assert model_converter(*flags, "-i", model, "-o", ours).stdout == b""
        return ours, arm_sdk.convert(model, arms, *flags)

    return convert


def ports(arm_sdk, vgf):
    contents = arm_sdk.describe(vgf)
    sequence = contents["model_sequence"]
    return [
        (slot["name"], slot["binding"], resource["vk_format"], resource["shape"])
        for slot in (*sequence["inputs"], *sequence["outputs"])
        for resource in [contents["resources"][slot["mrt_index"]]]
    ]


def text_of(words):
    return struct.pack(f"<{len(words)}I", *words).split(b"\0")[0].decode()


def extended(arm_sdk, vgf, prefix):
    """Each instruction of a set, with constants and strings in place of their ids."""
    known, found = {}, []
    for op, words in arm_sdk.instructions(vgf):
        if op in (OP_STRING, OP_IMPORT):
            known[words[0]] = text_of(words[1:])
        elif op == OP_CONSTANT:
            known[words[1]] = words[2]
        elif op == OP_COMPOSITE:
            known[words[1]] = [known.get(part) for part in words[2:]]
        elif op == OP_EXT_INST and known[words[2]].startswith(prefix):
            # The instruction is a literal, as is the opcode of a CALL.
            literals = 5 if prefix.startswith("Arm") else 4
            found.append([*words[3:literals], *map(known.get, words[literals:])])
    return found


def test_has_exactly_arms_flags_and_limit(arm_sdk):
    def flags(text):
        return set(re.findall(r"^  (?:-\w, )?--[\w-]+", text, re.MULTILINE))

    ours = flags(model_converter("--help").stdout.decode())
    assert len(ours) == 15
    assert ours == flags(judge("model-converter", "--help")) | {"  --limit"}


def test_version_starts_with_the_release_that_it_is_compatible_with(arm_sdk):
    text = model_converter("--version").stdout.decode()
    arms = json.loads(judge("model-converter", "--version"))
    assert re.search(r"\d+\.\d+\.\d+", text)[0] == json.loads(text)["version"] == arms["version"]
    assert arms.keys() <= json.loads(text).keys()
    assert "tosac" in "".join(text.splitlines()[:4])  # ExecuTorch shows no more.


@pytest.mark.parametrize("flags", [[], ["-i", "-", "-o", "-"], ["--input=-", "--output", "-"]])
def test_standard_streams_carry_the_same_bytes_as_files(tmp_path, flags):
    for model in (MODEL, abs_model(tmp_path)):
        model_converter("-i", model, "-o", tmp_path / "out.vgf")
        piped = model_converter(*flags, input=model.read_bytes())
        assert (piped.stdout, piped.stderr) == ((tmp_path / "out.vgf").read_bytes(), "")


@pytest.mark.parametrize(
    ("argument", "function"),
    [
        ("", 'attributes {tf.entry_function = {inputs = "serving_x:0", outputs = "Call:0"}}'),
        ('{tf_saved_model.index_path = ["x"]}', ""),
        ("", ""),
    ],
)
def test_ports_of_text_are_named_as_arms(arm_sdk, both, tmp_path, argument, function):
    ours, arms = both(abs_model(tmp_path, argument=argument, function=function))
    assert ports(arm_sdk, ours) == ports(arm_sdk, arms)


@pytest.mark.parametrize("case", ["rescale_unsigned_zero_point", "nss_shaped_24x40"])
def test_ports_of_a_flatbuffer_are_arms(arm_sdk, both, case):
    ours, arms = both(CASES / case / "model.tosa")
    assert ports(arm_sdk, ours) == ports(arm_sdk, arms)


@pytest.mark.parametrize("element", ["f32", "f64", "i64"])
def test_scalar_and_wide_ports_are_arms(arm_sdk, both, tmp_path, element):
    model = abs_model(tmp_path)
    ours, arms = both(text_model(tmp_path, model.read_text().replace("3xf32", element)))
    assert ports(arm_sdk, ours) == ports(arm_sdk, arms)
    inputs = [np.array(-3, f"{element[0]}4")]
    expected = [np.array(3, inputs[0].dtype)]
    assert_identical(arm_sdk.run(ours, inputs), expected)
    for backend in ("compute", "data-graph"):
        assert_identical(run(ours, inputs, backend), expected)


def pruned(dtype, shape, pattern):
    return ((9 * noise(*shape) + 10) * np.resize(pattern, shape[-1])).astype(dtype)


@pytest.mark.parametrize(
    ("weights", "op", "dimension"),
    [
        (pruned("i1", (2, 3, 3, 8), [1, 0, 0, 1]), "CONV2D", 3),
        (pruned("f2", (2, 1, 2, 8), [0, 0, 0, 1]), "CONV2D", 3),
        (pruned("f4", (2, 2, 2, 7), [0, 1, 0, 1]), "TRANSPOSE_CONV2D", 3),
        (pruned("i1", (2, 3, 3, 8), [0, 0, 1, 1, 0, 1, 1, 1]), "CONV2D", -1),
        (pruned("i1", (2, 3, 3, 5), [0, 0, 1, 1]), "CONV2D", -1),
        (pruned("i1", (4, 1, 1, 8), [0, 0, 1, 1]), "CONV2D", -1),
        (-pruned("f4", (2, 3, 3, 4), [0, 0, 1, 1]), "CONV2D", -1),
    ],
)
def test_sparse_weights_are_marked_as_arms(arm_sdk, both, tmp_path, weights, op, dimension):
    ours, arms = both(convolution(tmp_path, weights, op))
    for vgf in (ours, arms):
        assert [c["sparsity_dimension"] for c in arm_sdk.describe(vgf)["constants"]] == [dimension]


def test_sparse_weights_run(arm_sdk, both, tmp_path):
    model = convolution(tmp_path, pruned("i1", (2, 3, 3, 8), [1, 0, 0, 1]))
    ours, _ = both(model)
    inputs = [(100 * noise(1, 4, 4, 8)).astype(np.int8)]
    expected = arm_reference(model, inputs)
    assert_identical(arm_sdk.run(ours, inputs), expected)
    assert_identical(run(ours, inputs, "data-graph"), expected)


def test_tosa_flatbuffer(both):
    ours, arms = both(MODEL, "--tosa-flatbuffer", suffix=".tosa")
    for side in ("inputs", "outputs"):
        assert read_block(ours)[side] == read_block(arms)[side]
    inputs, expected = load_all(CASE, "input"), load_all(CASE, "output")
    assert_identical(arm_reference(ours, inputs), expected)
    assert_identical(run(arms, inputs, "reference"), expected)


def test_tosa_flatbuffer_schema_gives_json_for_flatc(both, tmp_path):
    flag = f"--tosa-flatbuffer-schema={package_dir('tosa_tools') / 'bin/tosa.fbs'}"
    ours, arms = both(MODEL, "--tosa-flatbuffer", flag, suffix=".json")
    assert json.loads(ours.read_text()).keys() <= json.loads(arms.read_text()).keys()
    flatc("--binary", "-o", tmp_path, ours)
    outputs = arm_reference(ours.with_suffix(".tosa"), load_all(CASE, "input"))
    assert_identical(outputs, load_all(CASE, "output"))


@pytest.mark.parametrize(
    ("old", "new", "status", "reason"),
    [
        ("RESCALE", "REQUANTISE", 4, "does not accept the model"),
        ('"TOSA"', '"ELSE"', 3, "not TOSA's schema"),
        ("table ", "chair ", 3, "not a FlatBuffers schema"),
    ],
)
def test_a_schema_that_does_not_fit_is_an_error(tmp_path, old, new, status, reason):
    schema = tmp_path / "other.fbs"
    schema.write_text((package_dir("tosa_tools") / "bin/tosa.fbs").read_text().replace(old, new))
    flags = ("--tosa-flatbuffer", "--tosa-flatbuffer-schema", schema)
    error = model_converter("-i", MODEL, "-o", tmp_path / "out.json", *flags, status=status).stderr
    assert f"{schema}: " in error and reason in error
    assert list(tmp_path.iterdir()) == [schema]


def test_dump_mlir_prints_models_that_arms_converter_reads(arm_sdk, tmp_path):
    case = CASES / "identity_only"
    done = model_converter("--dump-mlir", "-i", case / "model.tosa")
    assert done.stdout == model_converter("-i", case / "model.tosa").stdout
    before, *dumps = re.split(r"// -----// IR Dump .* //----- //\n", done.stderr)
    assert before == "" and len(dumps) > 1
    assert "tosa.identity" in dumps[0] and "tosa.identity" not in dumps[-1]
    for dump in dumps:
        vgf = arm_sdk.convert(text_model(tmp_path, dump), tmp_path / "arms.vgf")
        assert_identical(run(vgf, load_all(case, "input"), "reference"), load_all(case, "output"))


def test_debug_info_keeps_executorchs_locations(arm_sdk, both, tmp_path):
    location = json.dumps({"node_name": "conv_1", "stack_trace": 'File "a.py"\n' + "  x\n" * 200})
    model = convolution(tmp_path, noise(2, 3, 3, 4), location={"text": location})
    ours, arms = both(model, "--emit-debug-info")
    inputs = [noise(1, 4, 4, 4)]
    (expected,) = arm_reference(model, inputs)
    for vgf in (ours, arms):
        assert [2, None, location, None] in extended(arm_sdk, vgf, "NonSemantic.Graph.DebugInfo")
        for outputs in (arm_sdk.run(vgf, inputs), run(vgf, inputs, "compute")):
            np.testing.assert_allclose(outputs[0], expected, atol=1e-5)
    assert b"conv_1" not in model_converter("-i", model).stdout
    for flags in ([], ["--emit-debug-info"]):
        written = model_converter("-i", model, "--tosa-flatbuffer", *flags).stdout
        assert (b"conv_1" in written) == bool(flags)


def test_replicated_composites_are_never_needed(arm_sdk, both):
    def is_needed(vgf):
        return (OP_CAPABILITY, (REPLICATED_COMPOSITES,)) in arm_sdk.instructions(vgf)

    model = CASES / "nss_shaped_24x40/model.tosa"
    assert list(map(is_needed, both(model))) == [False, True]
    assert list(map(is_needed, both(model, "--disable-replicated-composites"))) == [False, False]


def test_require_static_shape(arm_sdk, both, tmp_path):
    names = 'attributes {tf.entry_function = {inputs = "pixels", outputs = "y"}}'
    both(abs_model(tmp_path, function=names), "--require-static-shape")
    model = abs_model(tmp_path, "?x3", function=names)
    for vgf in both(model):
        assert run(vgf, [-np.ones((5, 3), np.float32)], "reference")[0].sum() == 15
    error = model_converter("--require-static-shape", "-i", model, status=4).stderr
    assert "--require-static-shape" in error and "'pixels'" in error
    with pytest.raises(arm_sdk.ArmError, match="'pixels' is dynamic"):
        arm_sdk.convert(model, tmp_path / "arms.vgf", "--require-static-shape")


def test_analysis_gives_each_operators_verdict(tmp_path):
    model = text_model(tmp_path, CUSTOM.replace("DOMAIN", "com.example"))
    flags = ("--experimental-analysis", "-i", model)
    first, second, note, third, *_ = model_converter(*flags, status=4).stderr.splitlines()
    assert first == "Successfully lowered: ABS at model.py:12:3"
    assert second.startswith("Failed to lower: CUSTOM") and "'com.example'" in second
    assert "--custom-op-domain-to-opcode" in note
    assert third.startswith("Successfully lowered: EXP")
    done = model_converter(*flags, "--custom-op-domain-to-opcode", "com.example:1")
    assert done.stderr.count("Successfully lowered") == 3
    assert done.stdout.startswith(b"VGF1")


@pytest.mark.parametrize(
    ("domain", "attributes", "flags", "opcode"),
    [
        ("com.example", "gain=2", "--custom-op-domain-to-opcode com.example:7", 7),
        ("a", "", "--custom-op-domain-to-opcode b:1 --custom-op-domain-to-opcode a:0x10", 16),
        ("a", "x", "--custom-op-domain-to-opcode b:1,a:-1", 2**32 - 1),
        ("com.arm.bespoke", "\\00\\FF", "--enable-bespoke", 0),
    ],
)
def test_custom_becomes_arms_call(arm_sdk, both, tmp_path, domain, attributes, flags, opcode):
    model = text_model(tmp_path, CUSTOM.replace("DOMAIN", domain).replace("ATTRS", attributes))
    ours, arms = both(model, "--disable-replicated-composites", *flags.split())
    (call,) = extended(arm_sdk, ours, "Arm.ExperimentalMLOperations.1")
    assert call[:3] == [0, opcode, list(b"mix")]
    assert [call] == extended(arm_sdk, arms, "Arm.ExperimentalMLOperations.1")
    assert ports(arm_sdk, ours) == ports(arm_sdk, arms)
    error = model_converter("-i", model, status=4).stderr
    assert f"'{domain}'" in error and "--custom-op-domain-to-opcode" in error


@pytest.mark.parametrize(
    ("mode", "dtype", "accumulator"),
    [
        ("none", np.float32, ACC_FP32),
        ("full", np.float16, ACC_FP16),
        ("partial", np.float16, ACC_FP32),
        ("full_preserve_io", np.float32, ACC_FP16),
    ],
)
def test_type_narrowing(arm_sdk, both, tmp_path, mode, dtype, accumulator):
    model = convolution(tmp_path, noise(2, 3, 3, 4))
    ours, arms = both(model, "--type-narrowing", mode)
    assert ports(arm_sdk, ours) == ports(arm_sdk, arms)
    assert arm_sdk.constant(ours, 0) == arm_sdk.constant(arms, 0)
    for vgf in (ours, arms):
        (layer,) = (found for found in extended(arm_sdk, vgf, "TOSA") if found[0] == CONV2D)
        assert layer[4] == accumulator
    inputs = [noise(1, 4, 4, 4).astype(dtype)]
    (expected,) = arm_sdk.run(arms, inputs)
    assert_identical(arm_sdk.run(ours, inputs), [expected])
    np.testing.assert_allclose(run(ours, inputs, "compute")[0], expected, atol=0.05)


def test_type_narrowing_leaves_integers_alone():
    narrowed = model_converter("-i", MODEL, "--type-narrowing", "full")
    assert narrowed.stdout == model_converter("-i", MODEL).stdout


def test_type_narrowing_warns_of_weights_that_overflow(tmp_path):
    model = convolution(tmp_path, np.full((1, 3, 3, 4), 1e6, np.float32))
    assert "infinite in fp16" in model_converter("-i", model, "--type-narrowing=full").stderr


@pytest.mark.parametrize(
    ("shape", "flags"),
    [
        ((), ""),
        ((1,), "--emit-debug-info --dump-mlir --experimental-analysis --type-narrowing=full"),
    ],
)
def test_a_shader_between_graphs(arm_sdk, tmp_path, shape, flags):
    build = Builder(tmp_path)
    x = build.input(np.zeros(shape, np.float32))
    a, b = build.op("ABS", x), build.like(x)
    code = glsl(buffers("float", "x_", "a", "b"), "b[0] = 10 * a[0] + x_[0];")
    build.shader(code, [buffer(x), buffer(a)], [buffer(b)])
    vgf = tmp_path / "ours.vgf"
    model_converter("-i", build.save(build.op("ADD", b, x)), "-o", vgf, *flags.split())
    assert executorch_rules.problems(vgf) == []
    dtype = np.float16 if flags else np.float32
    inputs, expected = [np.full(shape, -3, dtype)], [np.full(shape, 24, dtype)]
    assert_identical(arm_sdk.run(vgf, inputs), expected)
    assert_identical(run(vgf, inputs, "compute"), expected)


def test_a_vgf_of_ours_keeps_its_names(tmp_path):
    model = abs_model(tmp_path, function='attributes {tf.entry_function = {inputs = "pixels"}}')
    first = model_converter("-i", model).stdout
    (tmp_path / "again.vgf").write_bytes(model_converter(input=first).stdout)
    again = report("convert", tmp_path / "again.vgf", "-o", tmp_path / "out.vgf")
    assert again["inputs"][0]["name"] == "pixels"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--optimise", "no flag '--optimise'"),
        ("-x", "no flag '-x'"),
        ("other.tosa", "is not a flag"),
        ("-i other.tosa", "--input is given twice"),
        ("--dump-mlir=yes", "takes no value"),
        ("--type-narrowing", "takes a value"),
        ("--tosa-flatbuffer-schema --dump-mlir", "but '--dump-mlir' follows it"),
        ("-o=other.vgf", "-o takes its value after a space"),
        ("--type-narrowing half", "not one of none, full"),
        ("--tosa-flatbuffer-schema tosa.fbs", "needs --tosa-flatbuffer"),
        ("--tosa-flatbuffer --experimental-analysis", "cannot apply"),
        ("--tosa-flatbuffer --enable-bespoke", "cannot apply"),
        ("--custom-op-domain-to-opcode com.example", "not DOMAIN:OPCODE"),
        ("--custom-op-domain-to-opcode a:4294967296", "32-bit"),
        ("--custom-op-domain-to-opcode com.arm.bespoke:1", "--enable-bespoke"),
        ("--custom-op-domain-to-opcode com.arm.VulkanCustomShader:1", "compute segment"),
    ],
)
def test_what_cannot_be_honoured_is_wrong_usage(tmp_path, flags, reason):
    done = model_converter("-i", MODEL, "-o", "out.vgf", *flags.split(), status=2, cwd=tmp_path)
    assert reason in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_files_as_they_were(tmp_path):
    model, output = tmp_path / "model.tosa", tmp_path / "out.vgf"
    model.write_bytes(MODEL.read_bytes()[:200])
    output.write_text("earlier")
    (tmp_path / "link").symlink_to(model)
    assert str(model) in model_converter("-i", model, "-o", output, status=3).stderr
    assert "standard input" in model_converter("-o", output, input=b"", status=3).stderr
    assert "an input too" in model_converter("-i", model, "-o", tmp_path / "link", status=2).stderr
    assert "absent" in model_converter("-i", MODEL, "-o", tmp_path / "absent/x", status=5).stderr
    assert (output.read_text(), model.stat().st_size) == ("earlier", 200)


def test_a_limit_on_file_size_leaves_no_part_of_a_file(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    done = model_converter("-i", MODEL, "-o", tmp_path / "out.vgf", status=5, preexec_fn=limit)
    assert "out.vgf: cannot write: File too large" in done.stderr
    assert not list(tmp_path.iterdir())
