"""Finds the groups of TOSA operators for which ncnn has one layer.

An exporter from PyTorch would give ncnn those layers, so running their parts would be unfair to it.
Each group becomes an operator with a name that TOSA does not have.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bench.tosa_graph import Graph, Operator, needed_in_order

# A name binds a tensor. A tuple is an operator and the patterns of its first operands.
Pattern = str | tuple[Any, ...]
# From a name to its tensor, and from an operator's name to its result.
Bindings = dict[str, str]

_COMMUTATIVE = ("ADD", "MUL")

_CENTRED = ("SUB", "x", ("MUL", ("REDUCE_SUM", "x"), "mean"))
_VARIANCE = ("MUL", ("REDUCE_SUM", ("MUL", _CENTRED, _CENTRED)), "mean")
_NORMALISED = ("MUL", _CENTRED, ("RSQRT", ("ADD", _VARIANCE, "epsilon")))
_LAYER_NORM = ("ADD", ("MUL", _NORMALISED, "gamma"), "beta")
_GELU = ("MUL", "x", ("MUL", ("ADD", ("ERF", ("MUL", "x", "root")), "one"), "half"))
_POWERS = ("EXP", ("SUB", "x", ("REDUCE_MAX", "x")))
_SOFTMAX = ("MUL", _POWERS, ("RECIPROCAL", ("REDUCE_SUM", _POWERS)))
_ALL_MASKED = ("LOGICAL_NOT", ("REDUCE_ANY", ("LOGICAL_NOT", ("EQUAL", "x", "mask"))))
_SAFE_SOFTMAX = ("SELECT", _ALL_MASKED, "zeros", _SOFTMAX)
_ATTENTION = ("MATMUL", ("RESHAPE", ("SOFTMAX", ("RESHAPE", ("MATMUL", "q", "k")))), "v")
_GLOBAL_MEAN = ("MUL", ("REDUCE_SUM", ("REDUCE_SUM", "x")), "mean")


class _Matcher:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.producers = {operator.output: operator for operator in graph.operators}

    def match(self, pattern: Pattern, name: str, bound: Bindings) -> Bindings | None:
        if isinstance(pattern, str):
            same = self._is_same(bound.get(pattern, name), name)
            return bound | {pattern: name} if same else None
        operator = self.producers.get(name)
        if operator is None or operator.op != pattern[0]:
            return None
        swapped = [operator.inputs[1::-1]] if operator.op in _COMMUTATIVE else []
        for operands in [operator.inputs, *swapped]:
            found: Bindings | None = bound | {operator.op: name}
            for part, operand in zip(pattern[1:], operands, strict=False):
                found = None if found is None else self.match(part, operand, found)
            if found is not None:
                return found
        return None

    def _is_same(self, first: str, second: str) -> bool:
        a, b = self.graph.tensors[first].data, self.graph.tensors[second].data
        return first == second or (a is not None and b is not None and np.array_equal(a, b))

    def shape(self, name: str) -> tuple[int, ...]:
        return self.graph.tensors[name].shape

    def equals(self, name: str, value: float) -> bool:
        data = self.graph.tensors[name].data
        return data is not None and bool(np.allclose(data, value, rtol=1e-5, atol=0))

    def reduces_last_axis(self, found: Bindings) -> bool:
        sums = (found[op] for op in ("REDUCE_SUM", "REDUCE_MAX") if op in found)
        return all(self.shape(name) == (*self.shape(found["x"])[:-1], 1) for name in sums)


Group = tuple[str, list[str]] | None


def _layer_norm(m: _Matcher, found: Bindings) -> Group:
    width = m.shape(found["x"])[-1]
    sizes = {"epsilon": 1, "gamma": width, "beta": width}
    data = {key: m.graph.tensors[found[key]].data for key in sizes}
    fits = all(values is not None and values.size == sizes[key] for key, values in data.items())
    if fits and m.reduces_last_axis(found) and m.equals(found["mean"], 1 / width):
        return "LAYER_NORM", ["x", *sizes]
    return None


def _gelu(m: _Matcher, found: Bindings) -> Group:
    constants = {"root": math.sqrt(0.5), "one": 1.0, "half": 0.5}
    return ("GELU", ["x"]) if all(m.equals(found[k], v) for k, v in constants.items()) else None


def _softmax(m: _Matcher, found: Bindings) -> Group:
    plain = "mask" not in found or m.equals(found["mask"], -math.inf)
    return ("SOFTMAX", ["x"]) if plain and m.reduces_last_axis(found) else None


def _attention(m: _Matcher, found: Bindings) -> Group:
    rows_kept = m.shape(found["SOFTMAX"])[-1] == m.shape(found["k"])[-1] == m.shape(found["v"])[1]
    return ("ATTENTION", ["q", "k", "v"]) if rows_kept else None


def _global_mean(m: _Matcher, found: Bindings) -> Group:
    shape = m.shape(found["x"])
    if len(shape) != 4 or m.shape(found["MUL"]) != (shape[0], 1, 1, shape[3]):
        return None
    return ("GLOBAL_MEAN", ["x"]) if m.equals(found["mean"], 1 / (shape[1] * shape[2])) else None


_IDIOMS: list[tuple[Pattern, Callable[[_Matcher, Bindings], Group]]] = [
    (_LAYER_NORM, _layer_norm),
    (_GELU, _gelu),
    (_SAFE_SOFTMAX, _softmax),
    (_SOFTMAX, _softmax),
    (_ATTENTION, _attention),
    (_GLOBAL_MEAN, _global_mean),
]


def with_idioms(graph: Graph) -> Graph:
    matcher = _Matcher(graph)
    for pattern, check in _IDIOMS:
        for name in matcher.producers:
            if (found := matcher.match(pattern, name, {})) and (group := check(matcher, found)):
                operands = tuple(found[key] for key in group[1])
                matcher.producers[name] = Operator(group[0], operands, name, {})
    return replace(graph, operators=needed_in_order(matcher.producers, graph.outputs))
