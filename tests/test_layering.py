"""Includes run only down the layers of docs/architecture.md."""

import re
from pathlib import PurePosixPath

import pytest

from tests.harness import ROOT

# Each layer, and the layers and libraries that it may include. The deepest matching folder counts.
RUNTIME = {"base", "tosa", "spirv", "shader", "vgf", "runtime/plan", "runtime/package"}
ETHOSU = {"ethosu", "ethosu/timing", "ethosu/compiler", "ethosu/simulator", "ethosu/estimate"}
CORE = RUNTIME | ETHOSU | {"runtime", "converter", "pte"}
MAY_USE = {
    "base": {"fmt"},
    "tosa": {"base", "fmt", "flatbuffers"},
    "spirv": {"base", "tosa", "fmt", "SPIRV-Headers"},
    "shader": {"base", "tosa", "fmt", "json", "glslang", "SPIRV-Headers", "SPIRV-Tools"},
    "vgf": {"base", "fmt", "flatbuffers"},
    "pte": {"base", "fmt", "flatbuffers"},
    "converter": {"base", "tosa", "spirv", "shader", "vgf", "fmt", "SPIRV-Tools"},
    "runtime/plan": {"base", "tosa", "fmt"},
    "runtime/package": {"base", "tosa", "spirv", "shader", "vgf", "fmt"},
    "runtime": RUNTIME | {"fmt", "Vulkan", "SPIRV-Headers"},
    "ethosu": {"base", "fmt"},
    "ethosu/timing": {"base", "ethosu", "fmt"},
    # Neither may use the other, so that they cannot share a misreading of the hardware.
    "ethosu/compiler": {"base", "tosa", "ethosu", "ethosu/timing", "fmt"},
    "ethosu/simulator": {"base", "ethosu", "fmt"},
    "ethosu/estimate": {"base", "ethosu", "ethosu/timing", "ethosu/simulator", "fmt"},
    "analysis": CORE | {"fmt", "SPIRV-Headers", "toml"},
    "api": CORE | {"analysis", "include", "fmt", "Vulkan"},
    "cli": CORE | {"analysis", "fmt", "CLI11", "json"},
    "include": {"Vulkan"},
    "samples": {"include", "fmt", "CLI11", "Vulkan"},
}
LIBRARIES = {
    "fmt/": "fmt",
    "flatbuffers/": "flatbuffers",
    "spirv/unified1/": "SPIRV-Headers",
    "spirv-tools/": "SPIRV-Tools",
    "glslang/": "glslang",
    "vulkan/": "Vulkan",
    "volk.": "Vulkan",
    "vma/": "Vulkan",
    "vk_mem_alloc.": "Vulkan",
    "CLI/": "CLI11",
    "nlohmann/": "json",
    "toml++/": "toml",
    "gtest/": "tests",
    "tosa/testing/": "tests",
    "tests/": "tests",
    "tosac/": "include",
    "../": "a relative path",
}


def layer_of(path):
    return next((str(p) for p in PurePosixPath(path).parents if str(p) in MAY_USE), None)


def violations(path, text):
    layer = layer_of(path)
    for header in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', text, re.MULTILINE):
        library = next(
            (name for start, name in LIBRARIES.items() if header.startswith(start)), None
        )
        used = library or layer_of(header)
        if used and used != layer and used not in MAY_USE[layer]:
            yield f"{path} includes {header}"


def test_no_include_goes_against_the_layers():
    folders = {layer.split("/")[0] for layer in MAY_USE}
    paths = [
        path.relative_to(ROOT)
        for folder in sorted(folders)
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".h", ".c", ".cpp")
    ]
    product = [p for p in paths if not p.stem.endswith("_test") and "testing" not in p.parts]
    assert len(product) > 50
    assert [v for path in product for v in violations(path, (ROOT / path).read_text())] == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("base/text.cpp", '"tosa/graph.h"'),
        ("tosa/reference/a.cpp", '"runtime/plan/plan.h"'),
        ("runtime/plan/a.cpp", "<vulkan/vulkan.h>"),
        ("runtime/plan/a.cpp", '"runtime/device.h"'),
        ("samples/upscaler/main.cpp", '"base/result.h"'),
        ("vgf/a.cpp", '"../tosa/graph.h"'),
    ],
)
def test_the_check_sees_a_wrong_include(path, header):
    assert list(violations(path, f"#include {header}\n"))
