"""A small int8 encoder block, in the operators that ExecuTorch would give it."""

import math

import numpy as np

from tests.ethosu.tosa_builder import Builder

TOKENS, HEADS, WIDTH = 21, 3, 48
_INPUTS = np.arange(-128, 128)


class Transformer(Builder):
    def look_up(self, x, entries, spread):
        table = self.constant(8, np.int64(np.clip(np.rint(entries), -128, 127)))
        return self.op("TABLE", x, table, spread=spread)

    def wide(self, x, zp=0):
        return self.rescale(x, 32, 1, (zp, 0))

    def combine(self, name, a, b):
        a, b = self.rescale(a, 32, 2**19, (2, 0)), self.rescale(b, 32, 0.7 * 2**19, (-3, 0))
        return self.rescale(self.binary(name, a, b), 8)

    def linear(self, x, width):
        sums = self.conv(self.reshape(x, 1, 1, TOKENS, x.shape[-1]), width, (1, 1))
        return self.reshape(self.rescale(sums, 8, "channels"), 1, TOKENS, width)

    def heads(self, x, order):
        split = self.reshape(self.linear(x, WIDTH), TOKENS, HEADS, WIDTH // HEADS)
        return self.transpose(split, order)

    def softmax(self, x):
        greatest = self.rescale(self.reduce("MAX", x, 2), 32, 2**19)
        gaps = self.binary("SUB", self.rescale(x, 32, 2**19), greatest)
        gaps = self.rescale(gaps, 8, 2**-19, (0, 127))
        powers = self.wide(self.look_up(gaps, 255 * np.exp((_INPUTS - 127) / 20) - 128, 60), -128)
        total = self.rescale(self.reduce("SUM", powers, 2), 8, 1 / 8, (0, -128))
        inverse = self.look_up(total, 255 * 32 / np.maximum(_INPUTS + 128, 32) - 128, 128)
        weights = self.binary("MUL", powers, self.wide(inverse, -128))
        return self.rescale(weights, 8, 1 / 255, (0, -128))

    def layer_norm(self, x):
        mean = self.rescale(self.reduce("SUM", self.wide(x), 2), 8, 1 / WIDTH)
        centred = self.wide(self.combine("SUB", x, mean))
        squares = self.rescale(self.binary("MUL", centred, centred), 8, 1 / 32, (0, -128))
        variance = self.reduce("SUM", self.wide(squares, -128), 2)
        variance = self.rescale(variance, 8, 1 / WIDTH, (0, -128))
        inverse = self.look_up(variance, 400 / np.sqrt(_INPUTS + 138), 60)
        x = self.rescale(self.binary("MUL", centred, self.wide(inverse)), 8)
        gains = self.constant(8, self.random.integers(60, 128, (1, 1, WIDTH)))
        x = self.rescale(self.binary("MUL", self.wide(x), self.wide(gains)), 8)
        return self.combine("ADD", x, self.constant(8, self.integers(5, (1, 1, WIDTH))))

    def gelu(self, x):
        share = [0.5 + 0.5 * math.erf(value / 32 / math.sqrt(2)) for value in _INPUTS]
        return self.look_up(x, _INPUTS * np.array(share), 0.6 * x.spread)

    def encoder(self):
        x = self.input(8, (1, TOKENS, WIDTH))
        scores = self.matmul(self.heads(x, (1, 0, 2)), self.heads(x, (1, 2, 0)), (1, -2))
        weights = self.softmax(self.rescale(scores, 8))
        mixed = self.rescale(self.matmul(weights, self.heads(x, (1, 0, 2)), (-128, 3)), 8, 1 / 128)
        mixed = self.reshape(self.transpose(mixed, (1, 0, 2)), 1, TOKENS, WIDTH)
        mixed.spread = 24
        x = self.layer_norm(self.combine("ADD", x, self.linear(mixed, WIDTH)))
        y = self.linear(self.gelu(self.linear(x, 4 * WIDTH)), WIDTH)
        return self.layer_norm(self.combine("ADD", x, y))
