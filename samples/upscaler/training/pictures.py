"""Training pictures for the upscaler, and seeded batches of patches cut from them."""

import string
from importlib import resources

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageFont

PATCH = 16
_SIDE = 192
# Generated pictures are drawn larger and shrunk, which antialiases their edges.
_OVERSAMPLE = 4
_CANVAS = _SIDE * _OVERSAMPLE

# scikit-image's astronaut, chelsea and coffee are the test set and must stay out of this list.
_PHOTOS = (
    ("skimage", "data/brick.png"),
    ("skimage", "data/camera.png"),
    ("skimage", "data/coins.png"),
    ("skimage", "data/grass.png"),
    ("skimage", "data/gravel.png"),
    ("skimage", "data/ihc.png"),
    ("skimage", "data/rocket.jpg"),
    ("sklearn", "datasets/images/china.jpg"),
    ("sklearn", "datasets/images/flower.jpg"),
)
_HALVINGS = {
    Image.Resampling.BOX: 0.8,
    Image.Resampling.BICUBIC: 0.15,
    Image.Resampling.LANCZOS: 0.05,
}


def _colour(rng: np.random.Generator, saturation: float) -> tuple[int, ...]:
    # The range overshoots so that pure black and white occur, as they do in clipped photos.
    rgb = rng.uniform(-0.05, 1.05) + saturation * rng.normal(size=3)
    return tuple(int(value) for value in np.clip(rgb, 0, 1) * 255)


def _gradient(rng: np.random.Generator, saturation: float) -> Image.Image:
    corners = np.array([_colour(rng, saturation) for _ in range(9)], dtype=np.uint8)
    coarse = Image.fromarray(corners.reshape(3, 3, 3))
    return coarse.resize((_CANVAS, _CANVAS), Image.Resampling.BICUBIC)


def _draw_leaves(canvas: Image.Image, rng: np.random.Generator, saturation: float) -> None:
    """Overlap shapes whose radii follow a power law, which mimics the statistics of photos."""
    draw = ImageDraw.Draw(canvas)
    smallest = rng.uniform(6, 40)
    for _ in range(int(0.1 * (_CANVAS / smallest) ** 2)):
        radius = min(smallest * (1 + rng.pareto(2)), _CANVAS / 3)
        x, y = rng.uniform(0, _CANVAS, size=2)
        fill = _colour(rng, saturation)
        if rng.random() < 0.6:
            draw.circle((x, y), radius, fill)
        else:
            draw.regular_polygon((x, y, radius), int(rng.integers(3, 6)), rng.uniform(0, 360), fill)


def _draw_strokes(canvas: Image.Image, rng: np.random.Generator, saturation: float) -> None:
    draw = ImageDraw.Draw(canvas)
    for _ in range(20):
        ends = rng.uniform(0, _CANVAS, size=4).tolist()
        draw.line(ends, _colour(rng, saturation), int(rng.integers(3, 20)))
        word = "".join(rng.choice(list(string.ascii_letters + string.digits), size=6))
        font = ImageFont.load_default(int(rng.integers(48, 160)))
        draw.text(rng.uniform(-64, _CANVAS, size=2).tolist(), word, _colour(rng, saturation), font)


def _generated_picture(rng: np.random.Generator) -> Image.Image:
    saturation = rng.uniform(0.02, 0.22)
    canvas = _gradient(rng, saturation)
    draw = _draw_leaves if rng.random() < 0.7 else _draw_strokes
    draw(canvas, rng, saturation)
    canvas = Image.blend(canvas, _gradient(rng, saturation), max(0.0, rng.uniform(-0.3, 0.7)))
    canvas = canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8 * _OVERSAMPLE)))
    return canvas.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS)


def _photo_crop(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    # Shrinking by a random factor varies the scale and weakens JPEG artefacts.
    side = int(rng.integers(_SIDE, min(2 * _SIDE, *photo.size) + 1))
    left, top = (int(rng.integers(extent - side + 1)) for extent in photo.size)
    crop = photo.crop((left, top, left + side, top + side))
    crop = crop.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS)
    crop = Image.merge("RGB", [crop.getchannel(int(band)) for band in rng.permutation(3)])
    return crop.rotate(90 * int(rng.integers(4)))


def _load_photo(package: str, name: str) -> Image.Image:
    with resources.files(package).joinpath(name).open("rb") as file:
        return Image.open(file).convert("RGB")


def halve(picture: Image.Image, method: Image.Resampling) -> Image.Image:
    """Shrink a picture with even sides to half its size."""
    if method == Image.Resampling.BOX:
        # resize() rounds once per axis, which brightens a 2x2 mean by half a level.
        return picture.reduce(2)
    return picture.resize((picture.width // 2, picture.height // 2), method)


def to_tensor(picture: Image.Image) -> torch.Tensor:
    """Return an RGB picture as [3, H, W] values in [0, 1]."""
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1) / 255


class Patches:
    """An endless, seeded source of matching low- and high-resolution patches."""

    def __init__(self, seed: int, pictures: int = 600) -> None:
        self._rng = rng = np.random.default_rng(seed)
        photos = [_load_photo(package, name) for package, name in _PHOTOS]
        self._pairs: list[tuple[torch.Tensor, torch.Tensor]] = []
        for _ in range(pictures):
            if rng.random() < 0.4:
                high = _photo_crop(photos[rng.integers(len(photos))], rng)
            else:
                high = _generated_picture(rng)
            halving = Image.Resampling(rng.choice(list(_HALVINGS), p=list(_HALVINGS.values())))
            self._pairs.append((to_tensor(halve(high, halving)), to_tensor(high)))

    def batch(self, size: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return channels-last inputs [size, 3, 16, 16] and targets [size, 3, 32, 32]."""
        lows, highs = [], []
        for index in self._rng.integers(len(self._pairs), size=size):
            low, high = self._pairs[index]
            y, x = self._rng.integers(_SIDE // 2 - PATCH + 1, size=2)
            lows.append(low[:, y : y + PATCH, x : x + PATCH])
            highs.append(high[:, 2 * y : 2 * (y + PATCH), 2 * x : 2 * (x + PATCH)])
        return (
            torch.stack(lows).contiguous(memory_format=torch.channels_last),
            torch.stack(highs).contiguous(memory_format=torch.channels_last),
        )
