"""Uses every public name and argument of this release's package. It runs in a copy of stored/."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import tosac

IMAGE = np.load("network/input_0.npy")
RIGHT = [np.load(f"network/output_{i}.npy") for i in range(2)]


def same(actual, expected):
    pairs = zip(actual, expected, strict=True)
    return all(a.dtype == e.dtype and np.array_equal(a, e) for a, e in pairs)


def raises(error, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except error:
        return True
    return False


assert tosac.__version__.count(".") == 2

# Loading
dynamic = tosac.load(source=Path("dynamic.tosa"))
assert isinstance(dynamic, tosac.Model) and dynamic.inputs[0].shape == (1, None, None, 16)
model = tosac.load(dynamic, input_shapes=[(1, 6, 6, 16)])
assert model.inputs == tosac.load("dynamic.vgf", input_shapes={"image": IMAGE.shape}).inputs
port = model.outputs[1]
assert (port.name, port.dtype, port.shape, port.tosa_type) == (
    "pooled",
    "i1",
    (1, 3, 3, 16),
    "int8",
)
assert port == tosac.Port("pooled", np.dtype("i1"), (1, 3, 3, 16), "int8")
assert [each.tosa_type for each in tosac.load("types.tosa").inputs] == [
    *("bool", "int4", "int8", "int16", "int32", "int48"),
    *("fp16", "fp32", "bf16", "fp8e4m3", "fp8e5m2"),
]
unsigned = tosac.load(Path("unsigned.mlir").read_bytes())
assert (unsigned.inputs[0].tosa_type, unsigned.outputs[0].tosa_type) == ("uint8", "uint16")

# Converting
for name in ("vgf", "tosa", "json", "mlir"):
    data = tosac.convert(model, f"new.{name}")
    assert data == Path(f"new.{name}").read_bytes() == tosac.convert(model, format=name)
    assert same(tosac.run(data, IMAGE, backend="reference"), RIGHT)
tosac.convert(
    model=model, output=Path("new.bin"), target=Path("board.toml"), optimise="performance"
)
npz = tosac.convert(
    "network.tosa",
    format="npz",
    target="ethos-u65-256",
    config=["Arm/vela.ini", Path("board.ini")],
    system_config="Board",
    memory_mode="Small",
    arena_cache_size=65536,
    optimise="size",
)
Path("new.npz").write_bytes(npz)
assert tosac.convert(model, format="bin", target="ethos-u55-128", config="Arm/vela.ini")
assert tosac.convert(model, target="vulkan") == Path("new.vgf").read_bytes()

# Running
with tosac.Runner(model=dynamic, backend="compute", device=0, cache="new cache") as runner:
    assert (runner.backend, runner.device, runner.last_run_ms) == (None, None, None)
    for inputs in (IMAGE, [IMAGE], {"image": IMAGE}):
        assert same(runner.run(inputs=inputs), RIGHT)
    assert runner.model is dynamic and runner.backend == "compute" and runner.last_run_ms > 0
runner.close()
assert raises(tosac.UsageError, runner.run, IMAGE)
where = {"backend": "auto", "device": runner.device, "cache": False}
assert same(tosac.run(model="network.vgf", inputs=IMAGE, **where), RIGHT)

# Custom shaders
terms = np.load("push.npy")
for shaders, values in [
    ("affine.comp", terms),
    ({"graph_partition_1": Path("affine.comp").read_bytes()}, {0: terms.tobytes()}),
]:
    shaded = tosac.load("placeholder.vgf", shaders=shaders, push_constants=values)
    given = np.load("shader/input_0.npy")
    assert same(tosac.run(shaded, given, cache=True), [np.load("shader/output_0.npy")])

# Validating
passed = tosac.validate(model=model, seed=7, tolerance=0.5, **where)
assert isinstance(passed, tosac.Validation) and passed and passed.passed and passed.bit_exact
assert (passed.device, passed.culprit, passed.custom_shaders) == (runner.device, None, 0)
failed = tosac.validate(model, artifact="other.vgf", inputs=IMAGE, backend="reference")
assert not failed and failed.backend == "reference" and failed.explanation
assert "CONV2D" in failed.culprit and failed.culprit in str(failed)
output = failed.outputs[1]
assert isinstance(output, tosac.Comparison) and output.summary and output.max_error >= 1
assert (output.name, output.mismatches) == ("pooled", 9)
assert not (output.passed or output.bit_exact or output.constant)

# Errors
assert raises(tosac.MalformedError, tosac.load, "absent")
assert raises(tosac.MalformedError, tosac.run, model, IMAGE.astype(np.float32))
assert raises(tosac.UnsupportedError, tosac.convert, "float.tosa", target="ethos-u55-128")
assert raises(tosac.DeviceError, tosac.Runner, model, backend="data-graph", device="abacus")
overflowing = np.int32([2**31 - 1, 0])
assert raises(tosac.UndefinedError, tosac.run, "variables.tosa", overflowing, backend="reference")
assert raises(OSError, tosac.convert, model, "absent/new.vgf")
assert issubclass(tosac.UsageError, ValueError) and issubclass(tosac.MalformedError, ValueError)
assert issubclass(tosac.OutOfMemoryError, MemoryError)
assert issubclass(tosac.OutOfMemoryError, tosac.Error)
assert issubclass(tosac.InternalError, tosac.Error)

# ExecuTorch's packager calls whatever its `vela` is.
packager = sys.modules["executorch.backends.arm.arm_vela"] = SimpleNamespace(has_vela=False)
with tosac.executorch.replace_vela():
    flags = ["--accelerator-config=ethos-u65-256", "--config=Arm/vela.ini", "--config=board.ini"]
    flags += ["--system-config=Board", "--memory-mode=Small", "--arena-cache-size=65536"]
    flags += ["--optimise=Size", "--output-format=raw", "--cop-format=COP1", "--output-dir=vela"]
    packager.vela.main([*flags, "network.tosa"])
assert Path("vela/network_vela.npz").read_bytes() == npz and not packager.has_vela
