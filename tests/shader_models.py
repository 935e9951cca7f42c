"""Builds small TOSA models with custom shaders, as ExecuTorch writes them."""

import json
from dataclasses import dataclass, field

import numpy as np

from tests.harness import operator, tensor, write_block

TYPES = {
    "bool": ("BOOL", "R8_BOOL_ARM", "bool"),
    "int8": ("INT8", "R8_SINT", "int8_t"),
    "int16": ("INT16", "R16_SINT", "int16_t"),
    "int32": ("INT32", "R32_SINT", "int"),
    "float16": ("FP16", "R16_SFLOAT", "float16_t"),
    "float32": ("FP32", "R32_SFLOAT", "float"),
}


@dataclass(frozen=True)
class Value:
    name: str
    dtype: str
    shape: tuple


@dataclass
class View:
    """How a shader sees a value. Bindings count from 0 unless they are given."""

    value: Value
    descriptor: str = "TENSOR_ARM"
    format: str = ""
    fields: dict = field(default_factory=dict)


def buffer(value, **fields):
    return View(value, "STORAGE_BUFFER", fields=fields)


def image(value, vk_format, **fields):
    return View(value, "STORAGE_IMAGE", vk_format, fields)


def sampled(value, vk_format, how="NEAREST", address="CLAMP_TO_EDGE", border="TRANSPARENT_BLACK"):
    sampler = {
        "min_filter": f"VK_FILTER_{how}",
        "mag_filter": f"VK_FILTER_{how}",
        "address_mode_u": f"VK_SAMPLER_ADDRESS_MODE_{address}",
        "address_mode_v": f"VK_SAMPLER_ADDRESS_MODE_{address}",
        "border_color": f"VK_BORDER_COLOR_FLOAT_{border}",
    }
    return View(value, "COMBINED_IMAGE_SAMPLER", vk_format, {"sampler": sampler})


def glsl(declarations, body, local=(1, 1)):
    """In `body`, x and y are the invocation's."""
    return f"""#version 460
#extension GL_ARM_tensors : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
layout(local_size_x = {local[0]}, local_size_y = {local[1]}) in;
{declarations}
void main() {{
  const uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
  {body}
}}
"""


def tensors(element, rank, *names):
    return "\n".join(
        f"layout(binding = {binding}) uniform tensorARM<{element}, {rank}> {name};"
        for binding, name in enumerate(names)
    )


def buffers(element, *names):
    return "\n".join(
        f"layout(binding = {binding}) buffer B{binding} {{ {element} {name}[]; }};"
        for binding, name in enumerate(names)
    )


class Builder:
    def __init__(self, folder):
        self.path = folder / "model.tosa"
        self.block = {"operators": [], "tensors": [], "inputs": []}

    def value(self, dtype, shape, **fields):
        name = f"t{len(self.block['tensors'])}"
        self.block["tensors"].append(tensor(name, TYPES[dtype][0], list(shape), **fields))
        return Value(name, dtype, tuple(shape))

    def like(self, other):
        return self.value(str(other.dtype), other.shape)

    def input(self, array):
        value = self.like(array)
        self.block["inputs"].append(value.name)
        return value

    def constant(self, array):
        value = self.value(str(array.dtype), array.shape, data=list(array.tobytes()))
        self.block["operators"].append(operator("CONST", [], [value.name]))
        return value

    def op(self, name, *inputs):
        result = self.like(inputs[0])
        self.block["operators"].append(
            operator(name, [each.name for each in inputs], [result.name])
        )
        return result

    def shader(self, code, inputs, outputs, groups=(1, 1), name="shader", **fields):
        """Returns the first output. A field that is None is left out."""
        sides = {
            side: [each if isinstance(each, View) else View(each) for each in views]
            for side, views in {"input": inputs, "output": outputs}.items()
        }
        attributes = {"entry_point": "main", "workgroup_sizes": [*groups, 1]}
        if code is not None:
            attributes |= {"shader_language": "GLSL", "shader_code": code}
        ports = [(side, i, view) for side, views in sides.items() for i, view in enumerate(views)]
        for binding, (side, i, view) in enumerate(ports):
            described = {
                "binding": binding,
                "descriptorset": 0,
                "type": "Image" if "IMAGE" in view.descriptor else "Tensor",
                "vkdescriptortype": f"VK_DESCRIPTOR_TYPE_{view.descriptor}",
                "vkformat": f"VK_FORMAT_{view.format or TYPES[view.value.dtype][1]}",
                **view.fields,
            }
            attributes |= {f"{side}_{i}_{key}": value for key, value in described.items()}
        kept = {key: value for key, value in (attributes | fields).items() if value is not None}
        self.block["operators"].append(
            operator(
                "CUSTOM",
                *([view.value.name for view in views] for views in sides.values()),
                operator_name=name,
                domain_name="com.arm.VulkanCustomShader",
                implementation_attrs=list(json.dumps(kept).encode()),
            )
        )
        return sides["output"][0].value

    def save(self, *outputs):
        return write_block(self.path, {**self.block, "outputs": [each.name for each in outputs]})


def random(dtype, shape, seed=0):
    """Whole numbers, small enough that sums and products are exact in every type."""
    values = np.random.default_rng(seed).integers(-11, 12, shape)
    return values > 0 if dtype == "bool" else values.astype(dtype)
