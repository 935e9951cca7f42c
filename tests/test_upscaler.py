"""The sample upscaler, as a user runs it."""

import io
import os
import re
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests import harness

MODELS = harness.ROOT / "samples/upscaler/models"


@pytest.fixture
def upscaler(tmp_path):
    """Runs in an empty folder, under Vulkan validation, and returns all that was printed."""

    def run(*arguments, status=0, env=None, arm_layers=False):
        wrapper = [harness.ROOT / "dev", "with-arm-layers"] if arm_layers else []
        done = subprocess.run(
            [*wrapper, harness.BIN / "upscaler", *map(str, arguments)],
            env={**os.environ, **harness.validation_environment(arm_layers), **(env or {})},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=harness.TIMEOUT_S,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert not re.search("Validation (Error|Warning)", done.stdout + done.stderr), done.stdout
        assert ("upscaler: error: " in done.stderr) == (status != 0)
        return done.stdout + done.stderr

    return run


@pytest.fixture
def upscale(upscaler, tmp_path):
    """From a picture, or a file's bytes, to the output's samples."""

    def run(source, *options, **settings):
        # The name has no extension, because the content decides.
        (tmp_path / "in").write_bytes(source if isinstance(source, bytes) else encoded(source))
        upscaler("in", "-o", "out.png", *options, **settings)
        return np.array(Image.open(tmp_path / "out.png"))

    return run


def encoded(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def noise(width, height, channels=3):
    shape = (height, width, channels)
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8))


def png_of(width, height, depth, colour_type, rows, interlaced=False):
    """For what Pillow cannot write."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows if row.size))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + data) + chunk(b"IEND")


def interlaced(samples):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = [row for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for row in samples[y::dy, x::dx]]
    return png_of(samples.shape[1], samples.shape[0], 8, 2, rows, interlaced=True)


def psnr(picture, original):
    error = np.asarray(picture, dtype=float) - np.asarray(original, dtype=float)
    return 10 * np.log10(255**2 / np.mean(error**2))


PICTURE = noise(13, 9)
KINDS = {
    "bilevel": encoded(PICTURE.convert("1")),
    "grey": encoded(PICTURE.convert("L")),
    "palette": encoded(PICTURE.quantize(16), bits=4),
    "interlaced": interlaced(np.array(PICTURE)),
    "16-bit": png_of(13, 9, 16, 2, (np.array(PICTURE, dtype=np.uint16) * 257).astype(">u2")),
    "jpeg": encoded(PICTURE, "JPEG"),
    "progressive jpeg": encoded(PICTURE, "JPEG", progressive=True, subsampling=0),
    "grey jpeg": encoded(PICTURE.convert("L"), "JPEG"),
    "cmyk jpeg": encoded(Image.frombytes("CMYK", (13, 9), noise(13, 9, 4).tobytes()), "JPEG"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_picture_reads_as_pillow_reads_it(upscale, kind):
    plain = Image.open(io.BytesIO(KINDS[kind])).convert("RGB")
    actual, expected = (upscale(p, "--backend=reference") for p in (KINDS[kind], plain))
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("kind", "orientation"), [*(("JPEG", value) for value in range(1, 10)), ("PNG", 6)]
)
def test_exif_orientation_is_applied(upscale, kind, orientation):
    exif = Image.Exif()
    exif.endian = "<" if orientation % 2 else ">"
    exif[0x112] = orientation
    file = encoded(PICTURE, kind, exif=exif)
    plain = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    actual, expected = (upscale(p, "--backend=reference") for p in (file, plain))
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_alpha_is_upscaled_and_kept(upscale, mode):
    source = noise(13, 9, 4)
    file = encoded(source.quantize(16) if mode == "P" else source.convert(mode))
    rgba = Image.open(io.BytesIO(file)).convert("RGBA")
    result = upscale(file)
    np.testing.assert_array_equal(result[..., :3], upscale(rgba.convert("RGB")))
    alpha = rgba.getchannel("A").resize((26, 18), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(result[..., 3].astype(int), np.array(alpha), atol=1)


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (33, 17), (8191, 1), (1, 8192)])
def test_any_size_is_bit_exact(upscaler, tmp_path, size):
    noise(*size).save(tmp_path / "in.png")
    printed = upscaler("in.png", "-o", "out.png", "--validate")
    assert re.search(r"device: .+\n.+\ntime: +\d.*\n.+\nbit-exact", printed)
    assert ("tiles" in printed) == (max(size) > 8191)
    assert Image.open(tmp_path / "out.png").size == (2 * size[0], 2 * size[1])


@pytest.mark.parametrize(("size", "tile"), [((70, 50), 32), ((33, 20), 32), ((20, 130), 41)])
def test_tiles_change_nothing(upscale, size, tile):
    np.testing.assert_array_equal(upscale(noise(*size), "--tile", tile), upscale(noise(*size)))


def test_a_picture_past_the_buffer_range_is_tiled(upscaler, upscale, tmp_path):
    picture = noise(1025, 1024)
    picture.save(tmp_path / "large.png")
    assert "in 2 tiles" in upscaler("large.png", "-o", "whole.png")
    whole = np.array(Image.open(tmp_path / "whole.png"))
    middle = upscale(picture.crop((480, 480, 544, 544)))
    np.testing.assert_array_equal(whole[968:1080, 968:1080], middle[8:-8, 8:-8])


def test_the_scene_and_its_comparison(upscaler, tmp_path):
    printed = upscaler("--side-by-side", "both.png")
    ours, bilinear = map(float, re.findall(r"([\d.]+) dB", printed))
    assert ours > bilinear + 1
    result, both = (np.array(Image.open(tmp_path / name)) for name in ("upscaled.png", "both.png"))
    assert result.shape == (540, 960, 3)
    np.testing.assert_array_equal(both[100:, -960:], result[100:])
    assert 25 < psnr(both[100:, :960], result[100:]) < 45


def test_a_jpeg_is_written_when_the_name_says_so(upscaler, tmp_path):
    PICTURE.save(tmp_path / "in.png")
    upscaler("in.png", "-o", "out.JPG", "--backend=reference")
    written = Image.open(tmp_path / "out.JPG")
    assert (written.format, written.size) == ("JPEG", (26, 18))
    noise(3, 3, 4).save(tmp_path / "in.png")
    assert "transparency" in upscaler("in.png", "-o", "out.jpg", "--backend=reference", status=2)


def test_a_model_file_gives_what_the_built_in_one_does(upscaler, upscale, tmp_path):
    expected = upscale(PICTURE, "--model=ptq")
    assert not np.array_equal(expected, upscale(PICTURE, "--model=qat"))
    tosa = MODELS / "upscaler_ptq.tosa"
    np.testing.assert_array_equal(upscale(PICTURE, "--model", tosa), expected)
    vgf = harness.convert(tosa, tmp_path / "model.vgf")
    assert "--scales" in upscaler("in", "--model", vgf, status=3)
    scales = tosa.with_suffix(".json")
    np.testing.assert_array_equal(upscale(PICTURE, "--model", vgf, "--scales", scales), expected)


def test_arms_layer_gives_the_same_picture(upscale):
    harness.package_dir("emulation_layer")
    on_layer = upscale(PICTURE, "--backend=data-graph", arm_layers=True)
    np.testing.assert_array_equal(on_layer, upscale(PICTURE))


LARGE_PNG, LARGE_JPEG = (encoded(noise(64, 64), kind) for kind in ("PNG", "JPEG"))
BAD_PICTURES = {
    "empty": (b"", 3, "empty"),
    "text": (b"hello", 3, "neither PNG nor JPEG"),
    "short png": (LARGE_PNG[:2000], 3, "cut short"),
    "damaged png": (LARGE_PNG[:500] + b"damage" + LARGE_PNG[506:], 3, "bad PNG"),
    "short jpeg": (LARGE_JPEG[:1500], 3, "bad JPEG"),
    "jpeg header": (LARGE_JPEG[:30], 3, "bad JPEG"),
    "vast": (png_of(100_000, 100_000, 8, 2, []), 4, "100000x100000"),
}


@pytest.mark.parametrize("kind", BAD_PICTURES)
def test_a_bad_picture_is_refused(upscaler, tmp_path, kind):
    contents, status, reason = BAD_PICTURES[kind]
    (tmp_path / "bad.png").write_bytes(contents)
    assert re.search(f"bad.png: .*{reason}", upscaler("bad.png", status=status))
    assert not (tmp_path / "upscaled.png").exists()


@pytest.mark.parametrize(
    ("arguments", "env", "status", "reason"),
    [
        ("missing.png", {}, 3, "missing.png: cannot read"),
        (".", {}, 3, "cannot read"),
        ("in.png --backend=fast", {}, 2, "fast"),
        ("in.png --tile=3", {}, 2, "--tile"),
        ("in.png --side-by-side=out.png", {}, 2, "same file"),
        ("in.png --side-by-side=./in.png", {}, 2, "overwrite the input"),
        ("in.png --model=in.png", {}, 3, "a PNG picture"),
        ("in.png --model=missing.tosa", {}, 3, "missing.tosa"),
        ("in.png --scales=in.png", {}, 3, '"scale"'),
        ("in.png --device=nothing", {}, 5, "no device 'nothing'"),
        ("in.png", harness.NO_DRIVER, 5, "no Vulkan driver"),
        ("in.png --side-by-side=no/both.png", {}, 5, "no/both.png: cannot write"),
        ("in.png --side-by-side=.", {}, 5, "folder"),
    ],
)
def test_a_failure_leaves_the_earlier_output(upscaler, tmp_path, arguments, env, status, reason):
    PICTURE.save(tmp_path / "in.png")
    (tmp_path / "out.png").write_text("earlier")
    assert reason in upscaler(*arguments.split(), "-o", "out.png", status=status, env=env)
    assert (tmp_path / "out.png").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.png", "out.png"]


def test_a_model_that_does_not_upscale_is_refused(upscaler, tmp_path):
    model = harness.one_operator_model(tmp_path / "m.tosa", "BITWISE_NOT", "INT8", [1, 4, 4, 3])
    shutil.copy(MODELS / "upscaler_qat.json", tmp_path / "m.json")
    PICTURE.save(tmp_path / "in.png")
    assert "[1,2H,2W,3]" in upscaler("in.png", "--model", model, status=4)


def test_both_models_beat_bilinear_by_a_decibel_and_beat_bicubic(upscale):
    scores = {}
    paths = sorted(harness.corpus("images").glob("*.png"))
    for path in paths:
        picture = Image.open(path).convert("RGB")
        original = picture.crop((0, 0, picture.width // 2 * 2, picture.height // 2 * 2))
        half = original.reduce(2)
        results = {
            "bilinear": half.resize(original.size, Image.Resampling.BILINEAR),
            "bicubic": half.resize(original.size, Image.Resampling.BICUBIC),
            **{model: upscale(half, "--model", model) for model in ("ptq", "qat")},
        }
        for name, result in results.items():
            scores.setdefault(name, []).append(psnr(result, original))
    mean = {name: np.mean(values) for name, values in scores.items()}
    print("\nPSNR in dB", *(path.stem for path in paths), "mean", sep="\t")
    for name, values in scores.items():
        print(name, *(f"{value:.2f}" for value in [*values, mean[name]]), sep="\t")
    assert min(mean["ptq"], mean["qat"]) > max(mean["bilinear"] + 1, mean["bicubic"])
