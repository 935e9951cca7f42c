"""Cases from Arm's generator, which lists far more than there is time for.

Its tests are grouped by what they exercise, and a few of every group are drawn by a hash of their
names. Nothing here depends on whether a case passes.
"""

import json
import logging
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tosa_tools.generator import tosa_verif_build_tests as build_tests
from tosa_tools.generator.tosa_test_gen import TosaTestGen
from tosa_tools.generator.tosa_test_select import TosaTestSelect
from tosa_tools.tosa_serializer import DType, Op

from tests.conformance.case import Case, arm_package, cached

VERSION = "1.0.2"
# The generator also has tests of 1.1, which these leave out.
EXTENSIONS = [
    f"tosa-ext-{name}"
    for name in [
        *("bf16", "controlflow", "doubleround", "dynamic", "fft", "fp8e4m3", "fp8e5m2"),
        *("inexactround", "int16", "int4", "variable"),
    ]
]
TYPES = [
    *("bool", "int4", "int8", "int16", "int32", "int48", "fp16", "bf16", "fp32"),
    *("fp8e4m3", "fp8e5m2"),
]
# It takes these for 1.0, but they came with 1.1.
LATER_TYPES = {(Op.GATHER, DType.BOOL), (Op.SCATTER, DType.BOOL)}
# The arguments that, beside the types and the kind of data, make a test exercise something else.
VARIANTS = ("mode", "rounding_mode", "scale", "input_unsigned", "output_unsigned", "inverse")

SMALL = "--tensor-dim-range 1,7 --max-batch-size 2 --random-const-inputs"
RANKS = "--target-rank 0 1 2 3 4 5 6"
ALL_RANKS = f"{SMALL} {RANKS} --num-rand-permutations 2"
GENERAL = [ALL_RANKS, "--seed 7 --tensor-dim-range 3,19 --target-rank 1 2 3"]
# 65,536 elements get every value of a 16-bit type.
EVERY_VALUE = "--target-shape 256,256"
# Sums of floating-point products are judged by their statistics, over at least 1,000 results.
CONVOLUTION = [
    "--target-shape 2,13,11,9 --tensor-dim-range 9,12 --max-batch-size 2 --conv-kernel 3,2",
    "--target-shape 1,7,8,3 --tensor-dim-range 1,6 --random-const-inputs --conv-kernel 1,1 3,3",
]
POOL = ["--target-shape 2,15,13,9 --max-batch-size 2", "--target-shape 1,5,6,3"]
FFT = ["--target-shape 2,32,32 1,1,8 3,4,2 1,16,1 --max-batch-size 3"]
# Options for each run of the generator. The quick suite makes only the first run.
RECIPES = {
    "AVG_POOL2D": POOL,
    "MAX_POOL2D": POOL,
    "CONV2D": CONVOLUTION,
    "DEPTHWISE_CONV2D": CONVOLUTION,
    "TRANSPOSE_CONV2D": CONVOLUTION,
    "CONV3D": ["--target-shape 1,5,7,6,3 --tensor-dim-range 7,10 --conv-kernel 2,3,2"],
    "MATMUL": ["--tensor-dim-range 33,40 --max-batch-size 2", SMALL],
    "FFT2D": FFT,
    "RFFT2D": FFT,
    "REDUCE_SUM": ["--target-shape 33,9,35", ALL_RANKS],
    "RESIZE": [f"{SMALL} --max-resize-output-dim 64", "--target-shape 2,9,13,5 --max-batch-size 2"],
    **dict.fromkeys(["COND_IF", "WHILE_LOOP"], [f"--tensor-dim-range 1,5 {RANKS}"]),
    **dict.fromkeys(["GATHER", "SCATTER"], [SMALL, "--tensor-dim-range 5,20"]),
    **dict.fromkeys(
        [
            *("ABS", "BITWISE_NOT", "CAST", "CEIL", "CLAMP", "COS", "ERF", "EXP", "FLOOR", "LOG"),
            *("NEGATE", "RECIPROCAL", "RSQRT", "SIGMOID", "SIN", "TABLE", "TANH"),
        ],
        [*GENERAL, EVERY_VALUE],
    ),
}
NEGATIVE = "--tensor-dim-range 2,6 --max-resize-output-dim 64 --conv-kernel 2,2 2,2,2"
CASES_PER_GROUP = 4
SMALLEST_OPERATOR = 28  # An operator with few groups gets more cases from each.
CASES_PER_ERROR = 2


def operators() -> list[str]:
    """Without CONST_SHAPE, whose tests give a shape as an output, which only a tensor can be."""
    ops = {entry["op"] for entry in TosaTestGen.TOSA_OP_LIST.values()}
    return [op.name for op in sorted(ops, key=int) if int(op) < int(Op.CONST_SHAPE)]


def _generator(folder: Path, options: str) -> Any:
    library = arm_package() / "tosa_reference_model/libtosa_reference_generate_lib.so"
    arguments = build_tests.parseArgs(
        [
            *("-o", str(folder), "--generate-lib-path", str(library), "--tosa-version", VERSION),
            *("--fp-values-range=-max,max", "--extension", *EXTENSIONS, "--target-dtype", *TYPES),
            *options.split(),
        ]
    )

    class Generator(TosaTestGen):  # type: ignore[misc]
        # A generator fits this table to its options, so each needs its own.
        TOSA_OP_LIST = {name: dict(entry) for name, entry in TosaTestGen.TOSA_OP_LIST.items()}

    return Generator(arguments, build_tests._get_tosa_version(VERSION))


def _listed(generator: Any, operator: str, kind: str) -> Iterator[Any]:
    options = generator.args
    for name, entry in generator.TOSA_OP_LIST.items():
        if entry["op"].name != operator:
            continue
        for test in generator.genOpTestList(
            name, options.target_shapes, options.target_ranks, options.target_dtypes, kind
        ):
            is_later = (test.op, test.dtypeList[0] if test.dtypeList else None) in LATER_TYPES
            if (
                TosaTestSelect(test).isSupported(options.profile, options.extension)
                and not is_later
            ):
                yield test


def _type_names(dtypes: list[Any]) -> list[str]:
    return [DType(dtype).name.lower() for dtype in dtypes]


def _group(test: Any, quick: bool) -> str:
    if test.errorName:
        return "" if quick else str(test.errorName)
    values = test.argsDict
    keys = ["acc_type", "out_type", "output_dtype"]
    if not quick:
        keys += ["td_type", *(key for key in VARIANTS if not isinstance(values.get(key), list))]
    return str([test.dtypeOrListOnCreation, *(values.get(key) for key in keys)])


def _draw(tests: list[tuple[Any, Any]], count: int) -> list[tuple[Any, Any]]:
    """Takes one test of each input shape before a second of any."""
    seen: dict[str, int] = defaultdict(int)
    turns = []
    for generator, test in sorted(tests, key=lambda pair: zlib.crc32(pair[1].name().encode())):
        shape = str(test.shapeList[0])
        turns.append((seen[shape], generator, test))
        seen[shape] += 1
    return [turn[1:] for turn in sorted(turns, key=lambda turn: turn[0])[:count]]


def _label(test: Any, folder: Path) -> str:
    details = json.loads((folder / "desc.json").read_text())["test_details"]
    given = test.dtypeOrListOnCreation
    inputs = _type_names(given if isinstance(given, list) else [given])
    label = inputs[0]
    if "CONV" in details["operator"] and inputs[1] != label:
        label += f" x {inputs[1]}"
    result = details["output_types"][0].lower()
    if result != inputs[0]:
        label += f" -> {result}"
    accumulator = details.get("accumulator_types", [result])[0].lower()
    return label if accumulator == result else f"{label} (acc {accumulator})"


def _write(folder: Path, operator: str, kind: str, recipes: list[str], quick: bool) -> list[Case]:
    groups: dict[str, dict[str, tuple[Any, Any]]] = defaultdict(dict)
    for recipe in recipes:
        generator = _generator(folder, recipe)
        for test in _listed(generator, operator, kind):
            groups[_group(test, quick)].setdefault(test.name(), (generator, test))
    count = max(CASES_PER_GROUP, SMALLEST_OPERATOR // max(1, len(groups)))
    count = 1 if quick else CASES_PER_ERROR if kind == "negative" else count
    cases = []
    for group in groups.values():
        for generator, test in _draw(list(group.values()), count):
            path = folder / test.opName / test.name()
            # The generator declines a test that turns out not to hold the error that it wants.
            if generator.serializeTest(test):
                cases.append(Case(operator, "" if test.errorName else _label(test, path), path))
    return cases


def cases_of(operator: str, root: Path, quick: bool) -> list[Case]:
    def generate(folder: Path) -> list[Case]:
        logging.disable()
        recipes = RECIPES.get(operator, GENERAL)[: 1 if quick else None]
        valid = _write(folder, operator, "positive", recipes, quick)
        return valid + _write(folder, operator, "negative", [NEGATIVE], quick)

    return cached(root / operator.lower(), __file__, generate)
