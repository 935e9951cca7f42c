"""Judges the VGF inside a .pte that ExecuTorch made with tosac's model-converter."""

import functools
import subprocess
from collections.abc import Callable

import numpy as np

from tests import arm_sdk, executorch_rules
from tests.models import judge
from tests.models.catalogue import Model
from tests.models.environment import CONVERTER

COLUMNS = ("Runtime", "Reference", "Arm's model", "Arm's runner", "Arm's VGF", "PyTorch")
# PyTorch imitates int8 in floats, and so rounds a few values in each layer the other way.
_PYTORCH_TOLERANCE = {"fp32": judge.FLOAT_TOLERANCE, "int8": 0.05}


def is_current(model: Model) -> bool:
    """Whether the .pte holds what today's model-converter makes of ExecuTorch's TOSA."""
    tosa = model.folder / f"{model.name}_0.tosa"
    made = subprocess.run([CONVERTER, "-i", tosa], capture_output=True).stdout
    return made == tosa.with_suffix(".vgf").read_bytes()


def checks(model: Model, partition: judge.Partition) -> list[Callable[[], str]]:
    """One for each of COLUMNS."""
    vgf = partition.tosa.with_suffix(".vgf")
    ours = functools.cache(lambda: judge.run(partition, vgf))

    def runtime() -> str:
        if not is_current(model):
            raise judge.Failure("the VGF is not the one that our model-converter makes")
        if problems := executorch_rules.problems(vgf):
            raise judge.Failure("; ".join(problems))
        return "fits"

    def arms_model() -> str:
        segments = arm_sdk.describe(vgf)["model_sequence"]["segments"]
        if any(segment["type"] == "COMPUTE" for segment in segments):
            return "no shaders"
        return judge.compare_with_arm(partition, judge.convert(partition), ours())

    def arms_runner() -> str:
        return judge.compare(arm_sdk.run(vgf, [np.load(file) for file in partition.inputs]), ours())

    def arms_vgf() -> str:
        arms = arm_sdk.convert(partition.tosa, partition.folder / "arm.vgf")
        return judge.compare(judge.run(partition, arms), ours())

    def pytorch() -> str:
        expected = [
            np.load(partition.folder / f"pytorch_{index}.npy") for index in range(len(ours()))
        ]
        return judge.compare(expected, ours(), _PYTORCH_TOLERANCE[model.precision])

    def reference() -> str:
        return judge.validate(partition, vgf, random=False)

    return [runtime, reference, arms_model, arms_runner, arms_vgf, pytorch]
