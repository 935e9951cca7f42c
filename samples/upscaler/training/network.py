"""The upscaler network and the loop that fits it."""

import math

import torch
from pictures import Patches
from torch import nn

_BATCH = 8
_WARM_UP_STEPS = 200
_REPORT_STEPS = 500


def build_network() -> nn.Sequential:
    """Return the network, initialised so that it starts close to plain bilinear upscaling."""
    first, middle, last = (
        nn.Conv2d(inputs, outputs, 3, padding=1) for inputs, outputs in ((3, 32), (32, 32), (32, 3))
    )
    with torch.no_grad():
        # Filters without a DC response start as edge detectors; none is dead on positive input.
        first.weight -= first.weight.mean(dim=(2, 3), keepdim=True)
        first.weight *= 3
        for conv in (first, middle, last):
            conv.bias.zero_()
            conv.weight[:3] = 0
            conv.weight[:3, :3, 1, 1] = torch.eye(3)
    resize = nn.Upsample(scale_factor=2, mode="bilinear", align_corners=False)
    network = nn.Sequential(resize, first, nn.ReLU(), middle, nn.ReLU(), last)
    return network.to(memory_format=torch.channels_last)


def fit(network: nn.Module, patches: Patches, steps: int, learning_rate: float) -> None:
    """Train with Adam under a warm-up and a cosine decay."""
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
    squared_error = 0.0
    for step in range(1, steps + 1):
        decay = (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.param_groups[0]["lr"] = learning_rate * min(step / _WARM_UP_STEPS, 1) * decay
        low, high = patches.batch(_BATCH)
        errors = (network(low) - high).square().mean(dim=(1, 2, 3))
        optimiser.zero_grad()
        # The root keeps a few high-contrast patches from outweighing all the smooth ones.
        (errors + 1e-6).sqrt().mean().backward()
        optimiser.step()
        squared_error += errors.mean().item()
        if step % _REPORT_STEPS == 0:
            psnr = -10 * math.log10(squared_error / _REPORT_STEPS)
            print(f"step {step}/{steps}: {psnr:.2f} dB", flush=True)
            squared_error = 0.0
