"""Real files for the names that the manual's examples use."""

import shutil

import numpy as np
from PIL import Image

from tests.harness import ROOT, UPSCALERS, convert, one_operator_model, random_int8
from tests.programs import Method, save_program
from tests.shader_models import Builder, buffer, buffers, glsl

SHAPE = (1, 16, 16, 3)
PROFILE = """target_type = "ethos-u55"

[config]
mac = 128
system_config = "Ethos_U55_High_End_Embedded"
memory_mode = "Shared_Sram"
"""


def write_program(folder):
    """Four delegates, each of which is the upscaler."""
    stream = convert(folder / "model.tosa", folder / "model.bin", "--target", "ethos-u55-128")
    method = Method()
    small = method.input(SHAPE)
    results = [
        method.delegate("EthosUBackend", 0, [small], method.tensor([1, 32, 32, 3]))
        for _ in range(4)
    ]
    save_program(folder / "model.pte", [method.returning(*results)], [stream.read_bytes()])


def write_usual(folder):
    Image.open(ROOT / "docs/images/demo.jpg").crop((0, 0, 160, 90)).save(folder / "photo.jpg")
    for model in UPSCALERS:
        shutil.copy(model, folder)
    for name in ("model", "upscaler", "int8", "partition_3"):
        shutil.copy(folder / "upscaler_qat.tosa", folder / f"{name}.tosa")
    one_operator_model(folder / "fp32.tosa", "ABS", "FP32", SHAPE)
    np.save(folder / "x.npy", random_int8(SHAPE))
    (folder / "board.toml").write_text(PROFILE)
    for name in ("model.vgf", "model.mlir"):
        convert(folder / "model.tosa", folder / name)
    convert(folder / "model.tosa", folder / "model.npz", "--target", "ethos-u55-128")
    write_program(folder)
    for path in folder.glob("*.json"):
        path.unlink()


def write_shader_model(folder):
    """`model.tosa` has a shader called warp, with no code."""
    x = np.linspace(-1, 1, 8, dtype=np.float32)
    builder = Builder(folder)
    source, target = buffer(builder.input(x)), buffer(builder.like(x))
    builder.save(builder.shader(None, [source], [target], (len(x), 1), name="warp"))
    values = "layout(push_constant) uniform Values { float scale, bias; };"
    code = glsl(buffers("float", "a", "b") + values, "b[x] = a[x] * scale + bias;")
    (folder / "warp.comp").write_text(code)
    np.float32([0.5, 2]).tofile(folder / "values.bin")
    np.save(folder / "x.npy", x)
