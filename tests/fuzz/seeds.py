"""Writes the first inputs of each fuzz target, from the project's own models and writers."""

import contextlib
import io
import subprocess
import zipfile
from pathlib import Path

import numpy as np

from tests import shader_models as shaders
from tests.ethosu import tosa_cases, u85_cases, vela
from tests.ethosu.tosa_builder import Builder
from tests.harness import CASES, ROOT, judge
from tests.programs import Method, call, save_program, write_program

MAX_MODEL_BYTES = 4096
MAX_INPUT_BYTES = 16384


def shader_models(folder):
    """One for each kind of binding."""
    x = shaders.random("int8", (1, 3, 5, 4))
    rgba = "R8G8B8A8_SINT"
    kinds = {
        "tensors": (
            shaders.View,
            shaders.View,
            shaders.tensors("int8_t", 4, "a", "b"),
            """int8_t run[2];
            tensorReadARM(a, uint[](0, y, x, 1), run, gl_TensorOperandsOutOfBoundsValueARM, run[0]);
            tensorWriteARM(b, uint[](0, y, x, tensorSizeARM(a, 3) - 2), run);""",
        ),
        "buffers": (
            shaders.buffer,
            shaders.buffer,
            shaders.buffers("int", "a", "b")
            + "layout(push_constant) uniform P { mat2 m; int scale[2]; }; shared int s[4];",
            "s[x] = a[x]; b[x] = s[y] * scale[1] + int(m[0][1]);",
        ),
        "images": (
            lambda value: shaders.sampled(value, rgba),
            lambda value: shaders.image(value, rgba),
            """layout(binding = 0) uniform isampler2D a;
            layout(binding = 1, rgba8i) uniform writeonly iimage2D b;""",
            "imageStore(b, ivec2(x, y), textureLod(a, vec2(x, y), 0));",
        ),
    }
    for name, (source, result, declarations, body) in kinds.items():
        (folder / name).mkdir()
        build = shaders.Builder(folder / name)
        a = build.op("BITWISE_NOT", build.input(x))
        b = build.shader(shaders.glsl(declarations, body), [source(a)], [result(build.like(a))])
        yield build.save(build.op("BITWISE_AND", a, b))


def write_programs(folder, stream, vgf):
    write_program(folder / "inline.pte", stream)
    write_program(folder / "segment.pte", vgf, in_segment=True, backend="VgfBackend")
    m = Method()
    x = m.input([1, 3, 4, 4], "FLOAT")
    weights = m.tensor([2, 3, 1, 1], "FLOAT", data_buffer_idx=1)
    chosen = m.tensor([1, 2, 4, 4], "FLOAT", offset=0)
    for name, literals in [("aten::convolution", [[1, 1], False]), ("aten::mm", ["text", 0.5])]:
        result = m.kernel(name, [x, weights], literals, m.tensor([1, 2, 4, 4], "FLOAT"))
        m.instructions.append(call("MoveCall", move_from=result, move_to=chosen))
    y = m.kernel("quantized_decomposed::quantize_per_tensor", [chosen], [0.5, -3], m.tensor([32]))
    y = m.delegate("EthosUBackend", 0, [y], m.tensor([32]), specs=[("compile_flags", b"--x=1")])
    y = m.kernel(
        "quantized_decomposed::dequantize_per_tensor", [y], [2.0, 1], m.tensor([32], "FLOAT")
    )
    other = Method("other")
    plans = [m.returning(y), other.returning(other.literal(640))]
    constants = [{"storage": []}, {"storage": [1] * 24}]
    save_program(folder / "buffer.pte", plans, [stream], constant_buffer=constants)
    in_segment = {"segment_index": 0, "offsets": [0, 0]}
    save_program(folder / "kept.pte", plans, [stream], [bytes(24)], constant_segment=in_segment)
    for text in folder.glob("*.json"):
        text.unlink()


def write_arrays(folder):
    for i, dtype in enumerate(["?", "i1", "u1", ">i2", "<u2", "<i4", ">i8", "<f2", ">f4", "V2"]):
        array = np.zeros([(), (3,), (2, 1, 3)][i % 3], dtype, order="CF"[i % 2])
        with (folder / f"{i}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + i // 4, 0))


def write_archives(folder):
    arrays = {"x": np.arange(6, dtype=np.int8).reshape(2, 3), "y": np.ones(2, np.float32)}
    stream = min(folder.iterdir())
    np.savez(folder / "stored.npz", **arrays)
    np.savez_compressed(folder / "compressed.npz", **arrays)
    with (
        zipfile.ZipFile(io.BytesIO(stream.read_bytes())) as source,
        zipfile.ZipFile(folder / "deflated.npz", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in source.namelist():
            with packed.open(name, "w", force_zip64=True) as member:
                member.write(source.read(name))


def write_profiles(folder):
    ini = (
        "; A board\n[System_Config.Base]\ncore_clock=5e8\naxi0_port=Sram\naxi1_port=Dram\n"
        "Sram_clock_scale=1.0\nSram_ports_used=2\nDram_clock_scale=0.25\nDram_burst_length=128\n"
        "Dram_read_latency=500\nDram_max_reads=24\n"
        "[System_Config.Mine]\ninherit=System_Config.Base\n"
        "[Memory_Mode.Own]\nconst_mem_area=Axi1\narena_mem_area: Axi1\ncache_mem_area=Axi0\n"
        "arena_cache_size=99000\n"
    )
    keys = 'mac = 256\nsystem_config = "Mine"\nmemory_mode = "Own"\nconfig = "board.ini"\n'
    profiles = {
        "present": f'profile_name = "a"\ntarget_type = "ethos-u85"\n[config]\n{keys}\f{ini}',
        "older": f"target = 'ethos-u65' # flat\n{keys}other.key = [1.5, {{a = true}}]\n\f{ini}",
        "built_in": 'target = "ethos-u55"\nmac = 128\nmemory_mode = "Shared_Sram"\n'
        'system_config = "Ethos_U55_Deep_Embedded"\n',
    }
    for name, text in profiles.items():
        (folder / name).write_text(text)


def write_dialects(folder, text):
    """MLIR has ways to print a model that tosac does not use."""
    (folder / "every_operator").write_bytes(text.read_bytes())
    for name in ("op-generic", "debuginfo", "elementsattrs-with-hex-if-larger=0"):
        for model in ("every_operator", "random_2"):
            judge("tosa-opt", folder / model, f"--mlir-print-{name}", "-o", folder / (model + name))


def add_velas_streams(folder: Path, programs: Path) -> None:
    """Vela uses modes that tosac's compiler does not. It takes a minute."""
    for cases, targets in [(tosa_cases.CASES, vela.TARGETS), (u85_cases.CASES, vela.U85_TARGETS)]:
        kinds = {case.name.split("-")[0]: case for case in reversed(cases)}
        for i, (name, case) in enumerate(kinds.items()):
            builder, target = Builder([0]), targets[i % len(targets)]
            model = builder.write(folder / "sources/model.tosa", case.build(builder))
            with contextlib.suppress(vela.VelaError):
                vela.run(model, folder / f"sources/{name}_{target}.npz", target, *case.flags)
    subprocess.run([programs / "write_seeds", folder, *folder.glob("sources/*.npz")], check=True)


def write_seeds(folder: Path, programs: Path) -> None:
    """Makes a folder for each target in `folder`, which is new. `programs` has write_seeds."""
    for name in ("pte", "npy", "profile", "sources"):
        (folder / name).mkdir(parents=True)
    cases = sorted(CASES.glob("*/model.tosa"))
    small = [path for path in cases if path.stat().st_size <= MAX_MODEL_BYTES]
    text = ROOT / "tests/every_operator.mlir"
    models = [text, *small, *shader_models(folder / "sources")]
    subprocess.run([programs / "write_seeds", folder, *models], check=True)
    write_dialects(folder / "mlir", text)
    stream, vgf = ((folder / name / "random_2").read_bytes() for name in ("stream", "vgf"))
    write_programs(folder / "pte", stream, vgf)
    write_arrays(folder / "npy")
    write_archives(folder / "npz")
    write_profiles(folder / "profile")
