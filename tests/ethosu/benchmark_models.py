"""Int8 networks of the kinds that people run on an Ethos-U, for comparing cycles and memory.

The generated ones have random weights that are spread as trained ones are.
"""

import numpy as np

from tests import harness
from tests.ethosu.tosa_builder import Builder

UPSCALER = harness.ROOT / "bench/models/upscaler_270x480.tosa"


def _same(size, kernel, stride):
    """TOSA wants the last window to end where the padding does."""
    total = (-(-size // stride) - 1) * stride + kernel - size
    return total // 2, total - total // 2


class Network(Builder):
    """Layers as a quantising exporter writes them."""

    def image(self, *shape):
        return self.input(8, (1, *shape))

    def _weights(self, shape):
        return np.clip(np.rint(self.random.normal(0, 36, shape)), -127, 127).astype(np.int64)

    def relu(self, x):
        y = self.clamp(x, 0, 127)
        y.spread = 0.7 * x.spread
        return y

    def layer(self, x, depth, kernel=3, stride=1, activation="relu", padded=True):
        """Without a depth it is depthwise."""
        kernel = (kernel, kernel) if isinstance(kernel, int) else kernel
        pad = (0, 0, 0, 0)
        if padded:
            pad = (*_same(x.shape[1], kernel[0], stride), *_same(x.shape[2], kernel[1], stride))
        sums = self.conv(x, depth, kernel, (stride, stride), pad, draw=self._weights)
        y = self.rescale(sums, 8, "channels")
        return {"relu": self.relu, "table": self.table, None: lambda y: y}[activation](y)

    def dense(self, x, depth, activation="relu"):
        return self.layer(x, depth, 1, activation=activation)

    def add(self, a, b):
        a, b = self.rescale(a, 32, 2**19), self.rescale(b, 32, 0.8 * 2**19)
        return self.rescale(self.binary("ADD", a, b), 8)

    def max_pool(self, x, kernel=2):
        pad = (*_same(x.shape[1], kernel, 2), *_same(x.shape[2], kernel, 2))
        return self.pool("MAX", x, (kernel, kernel), (2, 2), pad)

    def global_average(self, x):
        return self.pool("AVG", x, x.shape[1:3])

    def concat(self, *parts):
        shape = (*parts[0].shape[:3], sum(part.shape[3] for part in parts))
        return self.op("CONCAT", *parts, shape=shape, axis=3)

    def upsample(self, x):
        return self.resize(x, "NEAREST", (4, 2), -1, 1)


def resnet(g):
    """ResNet-18 at half its width, with 2x2 kernels on the shortcuts that halve the size."""
    x = g.max_pool(g.layer(g.image(224, 224, 3), 32, 7, 2), 3)
    for depth in (32, 32, 64, 64, 128, 128, 256, 256):
        stride = depth // x.shape[3]
        y = g.layer(g.layer(x, depth, 3, stride), depth, activation=None)
        skip = x if stride == 1 else g.layer(x, depth, 2, stride, activation=None)
        x = g.relu(g.add(skip, y))
    return g.dense(g.global_average(x), 1000, None)


def keyword_spotter(g):
    """DS-CNN, as in MLPerf Tiny."""
    x = g.layer(g.image(49, 10, 1), 64, (10, 4), 2)
    for _ in range(4):
        x = g.dense(g.layer(x, None), 64)
    return g.dense(g.global_average(x), 12, None)


def autoencoder(g):
    """Fully connected, as in MLPerf Tiny's anomaly detection."""
    x = g.image(1, 1, 640)
    for depth in (128, 128, 128, 128, 8, 128, 128, 128, 128):
        x = g.dense(x, depth)
    return g.dense(x, 640, None)


def unet(g):
    x, skips = g.image(128, 128, 3), []
    for depth in (16, 32, 64):
        skips.append(g.layer(g.layer(x, depth), depth))
        x = g.max_pool(skips[-1])
    x = g.layer(g.layer(x, 128), 128)
    for skip in reversed(skips):
        depth = skip.shape[3]
        x = g.concat(g.upsample(g.dense(x, depth)), skip)
        x = g.layer(g.layer(x, depth), depth)
    return g.dense(x, 4, "table")


def squeezenet(g):
    """Version 1.1."""
    x = g.layer(g.image(224, 224, 3), 64, 3, 2)
    for stage in ((16, 16), (32, 32), (48, 48, 64, 64)):
        x = g.max_pool(x, 3)
        for depth in stage:
            x = g.dense(x, depth)
            x = g.concat(g.dense(x, 4 * depth), g.layer(x, 4 * depth))
    return g.global_average(g.dense(x, 1000))


def detector(g):
    """Tiny YOLOv3 at half its width, with the finer of its heads. Tables are its activations."""
    x = g.image(192, 192, 3)
    for depth in (8, 16, 32, 64, 128):
        route = g.layer(x, depth, activation="table")
        x = g.max_pool(route)
    for depth, kernel in ((256, 3), (512, 3), (128, 1), (64, 1)):
        x = g.layer(x, depth, kernel, activation="table")
    x = g.layer(g.concat(g.upsample(x), route), 128, activation="table")
    return g.dense(x, 75, None)


GENERATED = {
    network.__name__: network
    for network in (resnet, keyword_spotter, autoencoder, unet, squeezenet, detector)
}
NAMES = ("mobilenet_v2", "upscaler", *GENERATED)
# The cycle model was finished before any figure of these was seen. Never fit it to them.
HELD_OUT = ("squeezenet", "detector")


def with_nearest_resize(model, path):
    """Vela 5.2.0 refuses TOSA's bilinear RESIZE on the U55 and U65."""
    block = harness.read_block(model)
    operators = block["operators"]
    (resize,) = (each for each in operators if each["op"] == "RESIZE")
    (rescale,) = (each for each in operators if each.get("inputs", [])[:1] == resize["outputs"])
    operators.remove(rescale)
    block["tensors"] = [each for each in block["tensors"] if [each["name"]] != resize["outputs"]]
    resize.update(attribute={"mode": "NEAREST"}, outputs=rescale["outputs"])
    return harness.write_block(path, block)


def obtain(name, target, folder):
    """The model's file, which is written to `folder` if need be and if it is not there yet."""
    if name == "mobilenet_v2":
        return harness.corpus("tosa/mobilenet_v2_int8.tosa")
    if name == "upscaler":
        if "u85" in target:
            return UPSCALER
        path = folder / "upscaler_nearest.tosa"
        return path if path.exists() else with_nearest_resize(UPSCALER, path)
    path = folder / f"{name}.tosa"
    if not path.exists():
        network = Network(seed=0)
        network.write(path, GENERATED[name](network))
    return path
