"""Includes and CMake links run only down the layers, as docs/architecture.md's table has them."""

import functools
import re
from pathlib import PurePosixPath

import pytest

from tests.harness import ROOT

# By the start of a header's path. Any other header is a layer's, the system's or a generated one.
LIBRARIES = {
    "flatbuffers/": "flatbuffers",
    "spirv/unified1/": "SPIRV-Headers",
    "spirv-tools/": "SPIRV-Tools",
    "glslang/": "glslang",
    "vulkan/": "Vulkan",
    "volk.": "Volk",
    "vma/": "VMA",
    "vk_mem_alloc.": "VMA",
    "CLI/": "CLI11",
    "nlohmann/": "nlohmann_json",
    "toml++/": "toml++",
    "zlib.": "zlib",
    "png.": "libpng",
    "turbojpeg.": "libjpeg-turbo",
    "tosac/": "include",
    "../": "a relative path",
}
FOR_TESTS = re.compile(r"^(gtest|gmock|tests)/|(^|/)testing/|_test\.c")


@functools.cache
def layers():
    """What each may use: its libraries, the layers in its row, and all that are below those."""
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.split("## Layers\n")[1].split("\n## ")[0]
    below, usable = {}, {}
    for row in re.findall(r"^\| `.*", section, re.MULTILINE):
        folder, _, uses, libraries = (cell.strip(" `") for cell in row.split("|")[1:-1])
        # A row can name only those above it in the table, so there is no cycle.
        below[folder] = {folder}.union(*(below[name] for name in uses.split(", ") if name))
        usable[folder] = below[folder] | set(libraries.split(", "))
    return usable


def layer_of(path):
    return next((str(p) for p in PurePosixPath(path).parents if str(p) in layers()), None)


def wrong_includes(path, text):
    for header in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', text, re.MULTILINE):
        libraries = (name for start, name in LIBRARIES.items() if header.startswith(start))
        used = "tests" if FOR_TESTS.search(header) else next(libraries, layer_of(header))
        if used and used not in layers()[layer_of(path)]:
            yield f"{path} includes {header}"


def files_of_layers(*patterns):
    folders = {layer.split("/")[0] for layer in layers()}
    found = (path for top in folders for each in patterns for path in (ROOT / top).rglob(each))
    paths = sorted(str(path.relative_to(ROOT)) for path in found)
    return {path: (ROOT / path).read_text() for path in paths if not FOR_TESTS.search(path)}


def wrong_links(scripts):
    """Of the libraries and programs of the product, which these CMakeLists.txt files make."""
    homes = {
        f"tosac_{name}": layer_of(path)
        for path, text in scripts.items()
        for name in re.findall(r"tosac_library\((\w+)", text)
    }
    assert len(set(homes.values())) == len(homes), "a layer is one library"
    for path, text in scripts.items():
        for call in re.findall(r"(?:tosac_library|target_link_libraries)\(([^)]*)", text):
            for word in call.split("TEST_LIBRARIES")[0].split():
                if word in homes and homes[word] not in layers()[layer_of(path)]:
                    yield f"{path} links {word}"


def test_no_include_goes_against_the_layers():
    sources = files_of_layers("*.h", "*.c", "*.cpp")
    assert {layer_of(path) for path in sources} == set(layers())
    assert [each for path, text in sources.items() for each in wrong_includes(path, text)] == []


def test_no_link_goes_against_the_layers():
    assert list(wrong_links(files_of_layers("CMakeLists.txt"))) == []


def test_every_folder_of_the_product_is_a_layer():
    added = re.findall(r"add_subdirectory\((.*)\)", (ROOT / "CMakeLists.txt").read_text())
    product = [f for f in added if not f.startswith(("tests/", "bench", "samples/"))]
    assert set(product) == set(layers()) - {"include", "samples"}


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("base/text.cpp", '"tosa/graph.h"'),
        ("tosa/reference/a.cpp", '"runtime/plan/plan.h"'),
        ("runtime/plan/a.cpp", "<vulkan/vulkan.h>"),
        ("runtime/plan/a.cpp", '"runtime/device.h"'),
        ("runtime/a.cpp", '"runtime/testing/test_device.h"'),
        ("ethosu/compiler/a.cpp", '"ethosu/simulator/program.h"'),
        ("ethosu/simulator/a.cpp", '"ethosu/compiler/network.h"'),
        ("analysis/a.cpp", '"analysis/inspect/outline.h"'),
        ("spirv/a.cpp", "<flatbuffers/flatbuffers.h>"),
        ("samples/upscaler/main.cpp", '"base/result.h"'),
        ("vgf/a.cpp", '"../tosa/graph.h"'),
    ],
)
def test_the_check_sees_a_wrong_include(path, header):
    assert list(wrong_includes(path, f"#include {header}\n"))


def test_the_check_sees_a_wrong_link():
    scripts = {
        "tosa/CMakeLists.txt": "tosac_library(tosa TEST_LIBRARIES tosac_vgf)",
        "vgf/CMakeLists.txt": "tosac_library(vgf PUBLIC\n tosac_tosa)",
    }
    assert list(wrong_links(scripts)) == ["vgf/CMakeLists.txt links tosac_tosa"]
