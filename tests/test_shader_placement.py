"""Shaders that nothing needs, in control flow, and beside variables."""

import json
import struct

import numpy as np

from tests.harness import assert_identical, convert, report, run
from tests.shader_models import Builder, buffer, buffers, glsl, random

X = random("int32", (4,))
ADD_PUSHED = glsl(
    buffers("int", "a", "result") + "layout(push_constant) uniform P { int p; };",
    "result[x] = a[x] + p;",
)


def placeholder(name, operand):
    """As MLIR text, for a tensor of X's type."""
    attributes = {"entry_point": "main", "workgroup_sizes": [4, 1, 1]}
    for binding, side in enumerate(("input", "output")):
        attributes |= {
            f"{side}_0_binding": binding,
            f"{side}_0_descriptorset": 0,
            f"{side}_0_vkdescriptortype": "VK_DESCRIPTOR_TYPE_STORAGE_BUFFER",
            f"{side}_0_vkformat": "VK_FORMAT_R32_SINT",
        }
    text = json.dumps(attributes).replace('"', "\\22")
    return f"""tosa.custom {operand} {{domain_name = "com.arm.VulkanCustomShader",
        operator_name = "{name}", implementation_attrs = "{text}"}} : (!t) -> !t"""


def supply(folder, **addends):
    """The options that make each named shader add its number."""
    (folder / "add.comp").write_text(ADD_PUSHED)
    options = []
    for name, addend in addends.items():
        (folder / f"{name}.bin").write_bytes(struct.pack("<i", addend))
        options += [f"--shader={name}={folder}/add.comp"]
        options += [f"--push-constants={name}={folder}/{name}.bin"]
    return options


def assert_gives(model, inputs, expected, options):
    for backend in ("compute", "data-graph"):
        assert_identical(run(model, inputs, backend, *options), expected)
    placeholders = convert(model, model.with_suffix(".vgf"))
    for artifact in ([], [placeholders]):
        validation = report("validate", model, *artifact, *options)
        assert validation["bit_exact"]
    return validation["custom_shaders"]


def test_a_dead_shader_needs_no_code(tmp_path):
    build = Builder(tmp_path)
    x = build.input(X)
    for name in ("dead", "live"):
        result = build.shader(None, [buffer(x)], [buffer(build.like(x))], (4, 1), name)
    shaders = assert_gives(build.save(result), [X], [X + 3], supply(tmp_path, live=3))
    assert shaders == [f"CUSTOM '{result.name}'"]


def test_shaders_in_branches_and_a_loop(tmp_path):
    model = tmp_path / "model.mlir"
    model.write_text(f"""!t = tensor<4xi32>
      !n = tensor<i32>
      func.func @main(%c: tensor<i1>, %x: !t) -> !t {{
        %zero = "tosa.const"() <{{values = dense<0> : !n}}> : () -> !n
        %one = "tosa.const"() <{{values = dense<1> : !n}}> : () -> !n
        %three = "tosa.const"() <{{values = dense<3> : !n}}> : () -> !n
        %y = tosa.cond_if %c : tensor<i1> -> !t {{
          %a = {placeholder("yes", "%x")}
          tosa.yield %a : !t
        }} else {{
          %b = {placeholder("no", "%x")}
          tosa.yield %b : !t
        }}
        %r:2 = tosa.while_loop (%i = %zero, %v = %y) : (!n, !t) -> (!n, !t) {{
          %go = tosa.greater %three, %i : (!n, !n) -> tensor<i1>
          tosa.yield %go : tensor<i1>
        }} do {{
        ^bb0(%j: !n, %w: !t):
          %next = tosa.add %j, %one : (!n, !n) -> !n
          %z = {placeholder("again", "%w")}
          tosa.yield %next, %z : !n, !t
        }}
        return %r#1 : !t
      }}""")
    options = supply(tmp_path, yes=1, no=2, again=100)
    assert len(assert_gives(model, [np.array(False), X], [X + 302], options)) == 3
    assert_identical(run(model, [np.array(True), X], "compute", *options), [X + 301])


def test_a_shader_between_a_variables_write_and_read(tmp_path):
    model = tmp_path / "model.mlir"
    model.write_text(f"""!t = tensor<4xi32>
      tosa.variable @state = dense<7> : !t
      func.func @main(%x: !t) -> !t {{
        %old = tosa.variable_read @state : !t
        %a = {placeholder("step", "%old")}
        tosa.variable_write @state, %a : !t
        %new = tosa.variable_read @state : !t
        %y = tosa.bitwise_xor %new, %x : (!t, !t) -> !t
        return %y : !t
      }}""")
    assert_gives(model, [X], [X ^ 12], supply(tmp_path, step=5))
