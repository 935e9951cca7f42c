"""Print the RGB PSNR of the exported models, run by Arm's TOSA reference model, and baselines."""

import argparse
import json
import math
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
import torch
import tosa_reference_model
from network import build_network
from pictures import PATCH, halve, to_tensor
from PIL import Image

# The edge of a tile disturbs four output pixels: one in the resize and one per convolution.
_HALO = 2

Upscaler = Callable[[Image.Image], torch.Tensor]


def _tile_origins(extent: int) -> list[int]:
    return [*range(0, extent - PATCH, PATCH - 2 * _HALO), extent - PATCH]


def _run_tosa(model: Path, low: Image.Image) -> torch.Tensor:
    """Upscale in overlapping tiles, which equals running the graph on the whole picture."""
    graph = model.read_bytes()
    quantisation = json.loads(model.with_suffix(".json").read_text())
    source, result = quantisation["input"], quantisation["output"]
    codes = np.rint(np.array(low)[None] / 255 / source["scale"]) + source["zero_point"]
    codes = codes.clip(-128, 127).astype(np.int8)

    high = np.empty((2 * low.height, 2 * low.width, 3), dtype=np.float32)
    for y, x in product(_tile_origins(low.height), _tile_origins(low.width)):
        tile = np.ascontiguousarray(codes[:, y : y + PATCH, x : x + PATCH])
        outputs, status = tosa_reference_model.run(graph, [tile])
        if status != tosa_reference_model.GraphStatus.TOSA_VALID:
            raise RuntimeError(f"{model}: the reference model returned {status}")
        # Later tiles overwrite the disturbed bottom and right margins.
        top, left = (2 * _HALO if origin else 0 for origin in (y, x))
        rows, columns = slice(2 * y + top, 2 * (y + PATCH)), slice(2 * x + left, 2 * (x + PATCH))
        high[rows, columns] = outputs[0][0, top:, left:]
    return torch.from_numpy((high - result["zero_point"]) * result["scale"]).permute(2, 0, 1)


def _run_module(module: torch.nn.Module, low: Image.Image) -> torch.Tensor:
    with torch.no_grad():
        return module(to_tensor(low)[None])[0]


def _pillow_bicubic(low: Image.Image) -> torch.Tensor:
    return to_tensor(low.resize((2 * low.width, 2 * low.height), Image.Resampling.BICUBIC))


def _psnr(upscaled: torch.Tensor, original: Image.Image) -> float:
    displayed = (upscaled.clamp(0, 1) * 255).round() / 255
    error = (displayed - to_tensor(original)).square().mean().item()
    return -10 * math.log10(error) if error else math.inf


def _load_even(path: Path) -> Image.Image:
    picture = Image.open(path).convert("RGB")
    if min(picture.size) < 2 * PATCH:
        raise SystemExit(f"{path}: each side must be at least {2 * PATCH} pixels")
    return picture.crop((0, 0, picture.width // 2 * 2, picture.height // 2 * 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="folder written by quantise.py")
    parser.add_argument("pictures", type=Path, nargs="+", help="pictures to halve and upscale")
    parser.add_argument("--halving", choices=("box", "bicubic", "lanczos"), default="box")
    parser.add_argument("--checkpoint", type=Path, help="also score these floating-point weights")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    upscalers: dict[str, Upscaler] = {
        mode: partial(_run_module, torch.nn.Upsample(scale_factor=2, mode=mode))
        for mode in ("bilinear", "bicubic")
    }
    upscalers["bicubic (Pillow)"] = _pillow_bicubic
    if args.checkpoint:
        network = build_network()
        network.load_state_dict(torch.load(args.checkpoint))
        upscalers["float"] = partial(_run_module, network)
    for name in ("ptq", "qat"):
        upscalers[name] = partial(_run_tosa, args.models / f"upscaler_{name}.tosa")

    originals = [_load_even(path) for path in args.pictures]
    halving = Image.Resampling[args.halving.upper()]
    print("PSNR in dB", *(path.stem for path in args.pictures), "mean", sep="\t")
    for name, upscale in upscalers.items():
        scores = [_psnr(upscale(halve(original, halving)), original) for original in originals]
        print(name, *(f"{score:.2f}" for score in [*scores, mean(scores)]), sep="\t", flush=True)


if __name__ == "__main__":
    main()
