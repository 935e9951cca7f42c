"""Sources include the standard headers that they use.

./dev precompiles these, so a missing one would break only pip's build and plain CMake's.
"""

import functools
import re

import pytest

from tests.harness import ROOT, cpp_sources

# What shows, after `std::`, that a file uses each header.
USES = {
    "algorithm": r"ranges::(sort|contains|fold_left|find|any_of|all_of|copy|equal|count)",
    "bit": r"(bit_cast|bit_width|bit_ceil|popcount|byteswap|countr_zero|has_single_bit)\b",
    "cmath": r"(sqrt|isnan|isfinite|ldexp|frexp|pow|floor|ceil|round|exp|log2?)\(",
    "expected": r"expected<",
    "functional": r"function<",
    "map": r"(multi)?map<",
    "memory": r"(unique_ptr|shared_ptr|make_unique|make_shared)\b",
    "numeric": r"(accumulate|iota|gcd|lcm|reduce|ranges::iota)\(",
    "optional": r"optional<",
    "ranges": r"views::",
    "set": r"(multi)?set<",
    "span": r"span\b",
    "variant": r"(variant<|visit\()",
}


@functools.cache
def headers_of(text):
    """The system's, with those that come through the project's own."""
    own = (ROOT / name for name in re.findall(r'#include "(.*?)"', text))
    further = (headers_of(path.read_text()) for path in own if path.exists())
    return set(re.findall(r"#include <(.*?)>", text)).union(*further)


def missing_from(text):
    used = (header for header, use in USES.items() if re.search(f"std::{use}", text))
    return [header for header in used if header not in headers_of(text)]


def test_no_source_leans_on_the_precompiled_headers():
    # The samples have no precompiled header.
    sources = [path for path in cpp_sources() if not path.is_relative_to(ROOT / "samples")]
    assert len(sources) > 100
    missing = {str(path.relative_to(ROOT)): missing_from(path.read_text()) for path in sources}
    assert {path: headers for path, headers in missing.items() if headers} == {}


@pytest.mark.parametrize(
    ("includes", "missing"),
    [("", ["ranges"]), ("#include <ranges>", []), ('#include "cmake/common_headers.h"', [])],
)
def test_the_check_sees_a_missing_header(includes, missing):
    assert missing_from(f"{includes}\nauto all = std::views::iota(0);") == missing
