"""No two files define a type of the same name, unless they keep it private.

The linker would take one's inline functions and templates for both, and say nothing.
"""

import collections
import re

from tests.harness import ROOT, cpp_sources

DEFINITION = re.compile(
    r"(?:struct|class|union|enum(?: class)?) (?:\[\[\w+\]\] )?([\w:]+)(?: final)? (?::[^;]*)?\{"
)


def shared_types(text):
    namespaces = []
    for line in text.splitlines():
        if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif all(namespaces) and (defined := DEFINITION.match(line)):
            yield "::".join([*namespaces, defined[1]])


def test_each_shared_type_has_one_definition():
    files = collections.defaultdict(list)
    for path in cpp_sources():
        for name in shared_types(path.read_text()):
            files[name].append(str(path.relative_to(ROOT)))
    assert len(files) > 100
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_the_check_tells_shared_types_from_private_ones():
    lines = [
        "namespace a::b {",
        "struct Declared;",
        "namespace {",
        "struct Private {};",
        "}  // namespace",
        "class Shared final : public Base {",
        "  struct Nested {};",
        "};",
        "enum class Kind : int {};",
        "}  // namespace a::b",
    ]
    assert list(shared_types("\n".join(lines))) == ["a::b::Shared", "a::b::Kind"]
