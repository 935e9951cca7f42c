"""What ExecuTorch's VGF runtime assumes of a file, checked on what Arm's VGF library reads."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests import arm_sdk

_OP_DECORATE, _OP_GRAPH_CONSTANT = 71, 4181
_BINDING, _DESCRIPTOR_SET = 33, 34
_TENSOR, _BUFFER = "VK_DESCRIPTOR_TYPE_TENSOR_ARM", "VK_DESCRIPTOR_TYPE_STORAGE_BUFFER"
_SAMPLED = "VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER"
_IMAGES = {_SAMPLED, "VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE", "VK_DESCRIPTOR_TYPE_STORAGE_IMAGE"}
# Each format that it knows: the channels, and the kind of number in one.
_FORMATS = {
    "R8_BOOL_ARM": (1, "8_BOOL"),
    "R64_SINT": (1, "64_SINT"),
    "R16_SFLOAT_FPENCODING_BFLOAT16_ARM": (1, "16_BFLOAT"),
    "R8G8B8A8_SNORM": (4, "8_SINT"),
    **{
        "".join(f"{channel}{bits}" for channel in channels) + f"_{kind}": (
            len(channels),
            f"{bits}_{kind}",
        )
        for channels in ("R", "RG", "RGBA")
        for bits in (8, 16, 32)
        for kind in ("UINT", "SINT", "SFLOAT")
        if (bits, kind) != (8, "SFLOAT")
    },
}


def _format(resource: Any) -> tuple[int, str] | None:
    return _FORMATS.get(re.sub("^VK_FORMAT_", "", resource["vk_format"]))


def _resource_problems(resource: Any) -> Iterator[str]:
    shape, descriptor = resource["shape"], resource["vk_descriptor_type"]
    if any(size < 1 for size in shape):
        yield "has an unknown dimension"
    if resource["category"] != "CONSTANT" and descriptor not in {_TENSOR, _BUFFER, *_IMAGES}:
        yield f"is a {descriptor}"
    if descriptor == _SAMPLED and "sampler_config" not in resource:
        yield "has no sampler"
    if (form := _format(resource)) is None:
        yield f"has the format {resource['vk_format']}"
    elif descriptor not in _IMAGES and form[0] != 1:
        yield "is not an image, but has a format of several channels"
    elif descriptor in _IMAGES and (shape[:-3] not in ([], [1]) or shape[2:][-1:] != [form[0]]):
        yield "is not one image with the channels of its format"


def _alias_problems(resources: list[Any]) -> Iterator[str]:
    layouts = defaultdict(set)
    for resource in resources:
        if "alias_group_id" in resource and (form := _format(resource)):
            layout = (tuple(resource["shape"]), tuple(resource["stride"]), form[1])
            layouts[resource["alias_group_id"]].add(layout)
    for group, found in layouts.items():
        if len(found) > 1:
            yield f"the views of alias group {group} differ in layout"


def _port_problems(sequence: Any, resources: list[Any]) -> Iterator[str]:
    for side, category in (("inputs", "INPUT"), ("outputs", "OUTPUT")):
        indices = [slot["mrt_index"] for slot in sequence[side]]
        if not all(slot.get("name") for slot in sequence[side]):
            yield f"one of the {side} has no name"
        if len(set(indices)) != len(indices):
            yield f"two {side} have one resource"
        if any(resources[index]["category"] != category for index in indices):
            yield f"one of the {side} is not an {category} resource"
    if [slot["binding"] for slot in sequence["inputs"]] != list(range(len(sequence["inputs"]))):
        yield "an input's binding is not its position"


def _segment_problems(segment: Any, contents: Any, code: list[Any]) -> Iterator[str]:
    sets = segment["descriptor_set_infos"]
    slots = [slot for info in sets for slot in info["bindings"]]
    bound = [contents["resources"][slot["mrt_index"]] for slot in slots]
    if [info["set_index"] for info in sets] != [0]:
        yield "does not have descriptor set 0 alone"
    if segment["push_constant_ranges"]:
        yield "has push constants"
    if segment["type"] == "COMPUTE" and segment["constants"]:
        yield "is a shader with constants"
    if segment["type"] == "COMPUTE" and min(segment["dispatch_shape"]) < 1:
        yield "dispatches nothing"
    if segment["type"] == "GRAPH" and any(r["vk_descriptor_type"] != _TENSOR for r in bound):
        yield "is a graph that binds more than tensors"
    as_image, as_tensor = (
        {
            r["alias_group_id"]
            for r in bound
            if "alias_group_id" in r and r["vk_descriptor_type"] in kinds
        }
        for kinds in (_IMAGES, {_TENSOR})
    )
    if as_image & as_tensor:
        yield "uses one alias group as an image and as a tensor"

    # The runtime gives each constant its index in the file's table as its id.
    if not {operands[2] for op, operands in code if op == _OP_GRAPH_CONSTANT} <= set(
        segment["constants"]
    ):
        yield "has a graph constant whose id is not among its constants' indices"
    decorations = [operands[1:] for op, operands in code if op == _OP_DECORATE]
    if any(found[0] == _DESCRIPTOR_SET and found[1] != 0 for found in decorations):
        yield "has code that uses another descriptor set"
    used = {found[1] for found in decorations if found[0] == _BINDING}
    if not used <= {slot["binding"] for slot in slots}:
        yield "has code that uses a binding with no slot"


def problems(vgf: Path, contents: Any = None) -> list[str]:
    """Why the runtime would refuse or misread the file. `contents` replaces what vgf_dump says."""
    contents = contents or arm_sdk.describe(vgf)
    sequence, resources = contents["model_sequence"], contents["resources"]
    found = [*_port_problems(sequence, resources), *_alias_problems(resources)]
    for resource in resources:
        found += [f"resource {resource['index']} {text}" for text in _resource_problems(resource)]
    if not sequence["segments"]:
        found.append("there is no segment")
    for segment in sequence["segments"]:
        module = contents["modules"][segment["module_index"]]
        if module["shader_type"] != "SPIR-V" or not module["shader_code_available"]:
            found.append(f"{segment['name']} has no SPIR-V")
            continue
        code = list(arm_sdk.instructions(vgf, module["index"]))
        found += [
            f"{segment['name']} {text}" for text in _segment_problems(segment, contents, code)
        ]
    return found
