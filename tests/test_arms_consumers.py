"""Our VGFs, in Arm's scenario runner and by the rules of ExecuTorch's runtime."""

import numpy as np
import pytest

from tests import executorch_rules
from tests.harness import (
    CASES,
    UPSCALERS,
    assert_identical,
    load_all,
    model_converter,
    random_int8,
    run,
)

CASE_NAMES = sorted(path.parent.name for path in CASES.glob("*/model.tosa"))
IMAGE = "VK_DESCRIPTOR_TYPE_STORAGE_IMAGE"
MULTIPLY_AND_RETURN_TWICE = """
func.func @main(%a: tensor<1x2x3xi16>, %b: tensor<1x3x2xi16>, %c: tensor<2xi48>)
    -> (tensor<1x2x2xi48>, tensor<1x2x2xi48>, tensor<2xi48>, tensor<2xi48>) {
  %zp = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
  %0 = "tosa.matmul"(%a, %b, %zp, %zp)
      : (tensor<1x2x3xi16>, tensor<1x3x2xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1x2x2xi48>
  return %0, %0, %c, %c : tensor<1x2x2xi48>, tensor<1x2x2xi48>, tensor<2xi48>, tensor<2xi48>
}"""


def converted(model, folder):
    model_converter("-i", model, "-o", folder / "ours.vgf")
    return folder / "ours.vgf"


def assert_runner_gives(arm_sdk, vgf, inputs, expected):
    """A VGF says which integers are unsigned, and a file of Arm's reference model does not."""
    outputs = zip(arm_sdk.run(vgf, inputs), expected, strict=True)
    assert_identical([a.view(e.dtype).reshape(e.shape) for a, e in outputs], expected)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_cases(arm_sdk, tmp_path, name):
    case = CASES / name
    vgf = converted(case / "model.tosa", tmp_path)
    assert executorch_rules.problems(vgf) == []
    assert_runner_gives(arm_sdk, vgf, load_all(case, "input"), load_all(case, "output"))


@pytest.mark.parametrize("model", UPSCALERS, ids=lambda path: path.stem)
def test_upscalers(arm_sdk, tmp_path, model):
    vgf, inputs = converted(model, tmp_path), [random_int8((1, 16, 16, 3))]
    assert executorch_rules.problems(vgf) == []
    assert_runner_gives(arm_sdk, vgf, inputs, run(vgf, inputs, "compute"))


def test_int48_which_no_operator_copies(arm_sdk, tmp_path):
    (tmp_path / "model.mlir").write_text(MULTIPLY_AND_RETURN_TWICE)
    vgf = converted(tmp_path / "model.mlir", tmp_path)
    a, b = (250 * random_int8(shape).astype(np.int16) for shape in ((1, 2, 3), (1, 3, 2)))
    c = np.array([-(2**47), 2**40])
    product = a.astype(np.int64) @ b
    assert_runner_gives(arm_sdk, vgf, [a, b, c], [product, product, c, c])
    assert_identical(run(vgf, [a, b, c], "compute"), [product, product, c, c])


def sequence(contents):
    return contents["model_sequence"]


def segment(contents):
    return sequence(contents)["segments"][0]


@pytest.mark.parametrize(
    ("part", "change", "problem"),
    [
        (lambda c: sequence(c)["inputs"][0], {"binding": 1}, "not its position"),
        (lambda c: sequence(c)["outputs"][0], {"name": ""}, "no name"),
        (lambda c: sequence(c)["outputs"][0], {"mrt_index": 0}, "not an OUTPUT"),
        (lambda c: c["resources"][-1], {"shape": [-1]}, "unknown dimension"),
        (lambda c: c["resources"][-1], {"vk_format": "VK_FORMAT_R8G8_SINT"}, "several channels"),
        (lambda c: c["modules"][0], {"shader_type": "GLSL"}, "no SPIR-V"),
        (lambda c: segment(c)["descriptor_set_infos"][0], {"set_index": 1}, "set 0 alone"),
        (lambda c: segment(c)["descriptor_set_infos"][0], {"bindings": []}, "with no slot"),
        (segment, {"type": "COMPUTE"}, "a shader with constants"),
        (lambda c: c["resources"][-1], {"vk_descriptor_type": IMAGE}, "more than tensors"),
        (segment, {"constants": [1]}, "graph constant"),
        (segment, {"push_constant_ranges": [{}]}, "push constants"),
    ],
)
def test_the_rules_find_what_breaks_them(arm_sdk, tmp_path, part, change, problem):
    vgf = converted(CASES / "one_weight_two_convolutions/model.tosa", tmp_path)
    contents = arm_sdk.describe(vgf)
    part(contents).update(change)
    assert problem in "; ".join(executorch_rules.problems(vgf, contents))


def test_the_rules_find_aliases_that_disagree(arm_sdk, tmp_path):
    vgf = converted(CASES / "one_weight_two_convolutions/model.tosa", tmp_path)
    contents = arm_sdk.describe(vgf)
    *_, first, second = contents["resources"]
    first.update(alias_group_id=0)
    second.update(alias_group_id=0, vk_descriptor_type=IMAGE, shape=[1, 6, 96, 1])
    problems = "; ".join(executorch_rules.problems(vgf, contents))
    assert "differ in layout" in problems and "as an image and as a tensor" in problems
