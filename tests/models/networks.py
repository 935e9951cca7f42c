"""The PyTorch networks, each with data to calibrate it and data to test it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources

import timm
import torch
from PIL import Image
from torch import nn
from torchvision import models, ops, transforms

# From scikit-image's package.
_CALIBRATION_PICTURES = (
    "astronaut.png",
    "coffee.png",
    "grass.png",
    "ihc.png",
    "motorcycle_left.png",
    "rocket.jpg",
)
_TEST_PICTURE = "chelsea.png"


@dataclass(frozen=True)
class Network:
    module: nn.Module
    calibration: torch.Tensor
    example: torch.Tensor
    further_inputs: tuple[torch.Tensor, ...] = ()  # The same in calibration and in the test.

    @property
    def inputs(self) -> tuple[torch.Tensor, ...]:
        return (self.example, *self.further_inputs)


def _pictures(side: int, *names: str) -> torch.Tensor:
    prepare = transforms.Compose(
        [
            transforms.Resize(side, transforms.InterpolationMode.BICUBIC),
            transforms.CenterCrop(side),
            transforms.ToTensor(),
            transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
        ]
    )
    folder = resources.files("skimage") / "data"
    return torch.stack([prepare(Image.open(str(folder / name)).convert("RGB")) for name in names])


def _on_pictures(module: nn.Module, side: int) -> Network:
    calibration = _pictures(side, *_CALIBRATION_PICTURES)
    return Network(module.eval(), calibration, _pictures(side, _TEST_PICTURE))


def _untrained(module: nn.Module, side: int) -> Network:
    """Measures the batch norms' statistics: with the defaults, activations fade to nothing."""
    network = _on_pictures(module, side)
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            nn.init.uniform_(layer.weight, 0.5, 1.0)
            nn.init.normal_(layer.bias, 0.5, 0.25)
            layer.train()
    with torch.no_grad():
        module(network.calibration)
    module.eval()
    return network


def _mobilenet_v2() -> Network:
    return _untrained(models.mobilenet_v2(), 224)


def _mobilenet_v2_lrn() -> Network:
    module = models.mobilenet_v2()
    # The default alpha is so small that in int8 the layer would divide by a constant.
    module.features.insert(4, nn.LocalResponseNorm(5, alpha=0.5))
    return _untrained(module, 224)


def _lrn_net() -> Network:
    """Small, and in two partitions, as the NPU is not given the normalisation."""
    module = nn.Sequential(
        ops.Conv2dNormActivation(3, 16, stride=2),
        ops.Conv2dNormActivation(16, 24),
        nn.LocalResponseNorm(5, alpha=0.5),
        ops.Conv2dNormActivation(24, 32, stride=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, 100),
    )
    return _untrained(module, 64)


def _resnet18() -> Network:
    return _on_pictures(timm.create_model("resnet18.a1_in1k", pretrained=True), 224)


def _gated_net() -> Network:
    module = nn.Sequential(
        ops.Conv2dNormActivation(3, 24, stride=2),
        nn.MaxPool2d(2),
        models.mobilenetv2.InvertedResidual(24, 24, stride=1, expand_ratio=4),
        ops.SqueezeExcitation(24, 8),
        models.mobilenetv2.InvertedResidual(24, 48, stride=2, expand_ratio=4),
        ops.Conv2dNormActivation(48, 64),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, 100),
        # ExecuTorch fails to lower an int16 average pool that comes after a tanh.
        nn.Tanh(),
    )
    return _untrained(module, 96)


def _transformer() -> Network:
    """A block of the size of ViT-Small's."""
    tokens, width = 197, 384
    block = nn.TransformerEncoderLayer(
        width, nhead=6, dim_feedforward=4 * width, activation="gelu", batch_first=True
    )
    return Network(block.eval(), torch.randn(4, tokens, width), torch.randn(1, tokens, width))


def _upscaler() -> Network:
    """The network of samples/upscaler."""
    module = nn.Sequential(
        nn.Upsample(scale_factor=2, mode="bilinear", align_corners=False),
        *(nn.Conv2d(3, 32, 3, padding=1), nn.ReLU()),
        *(nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()),
        nn.Conv2d(32, 3, 3, padding=1),
    )
    return _on_pictures(module, 16)


class _GridSample(nn.Module):
    def __init__(self, **options: str | bool) -> None:
        super().__init__()
        self.options = options

    def forward(self, image: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
        return nn.functional.grid_sample(image, grid, **self.options)


def _noise(*shape: int) -> torch.Tensor:
    return 2 * torch.rand(shape) - 1


def _grid(channels: int, mode: str, padding_mode: str, align_corners: bool = False) -> Network:
    """A 7x5 image, sampled at 17x33 points, of which some lie outside it."""
    module = _GridSample(mode=mode, padding_mode=padding_mode, align_corners=align_corners)
    images = _noise(3, channels, 5, 7)
    return Network(module, images[1:], images[:1], (1.2 * _noise(1, 33, 17, 2),))


NETWORKS: dict[str, Callable[[], Network]] = {
    "gated_net": _gated_net,
    "grid_aligned": lambda: _grid(4, "bilinear", "border", align_corners=True),
    "grid_bilinear": lambda: _grid(3, "bilinear", "zeros"),
    "grid_nearest": lambda: _grid(4, "nearest", "border"),
    "grid_reflected": lambda: _grid(4, "bilinear", "reflection"),
    "lrn_net": _lrn_net,
    "mobilenet_v2": _mobilenet_v2,
    "mobilenet_v2_lrn": _mobilenet_v2_lrn,
    "resnet18": _resnet18,
    "transformer": _transformer,
    "upscaler": _upscaler,
}
