"""What can be checked of the manual in a second. ./dev check-manual runs its examples."""

import functools
import os
import re

import pytest

from tests.harness import ROOT, model_converter, tosac
from tests.manual.examples import LANGUAGES, Failure, Reader
from tests.manual.not_run import NOT_RUN
from tests.manual.pages import Block, Page, all_pages, broken_links, target_of

PAGES = all_pages()
SPANS = [(page.name, span) for page in PAGES for span in page.code_spans()]
BLOCKS = [block for page in PAGES for block in page.blocks()]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@functools.cache
def options_by_command():
    listed = tosac("--help").stdout.split("SUBCOMMANDS:")[1].split("Examples:")[0]
    commands = re.findall(r"^  ([a-z]+) ", listed, re.MULTILINE)
    assert "convert" in commands
    return {name: options_in(tosac(name, "--help").stdout) for name in commands}


def test_every_link_resolves():
    assert sum(len(page.links()) for page in PAGES) > 100
    assert [link for page in PAGES for link in broken_links(page)] == []


def test_a_broken_link_is_seen():
    good = "[a](cli.md#back-ends) [b](../dev) `[c](d)`\n```text\n[e](f)\n```\n"
    page = Page("docs/cli.md", good + "[g](gone.md) [`h`](cli.md#gone) [i](#gone)")
    assert len(list(broken_links(page))) == 3


def test_the_readme_leads_to_every_page_of_the_manual():
    (readme,) = (page for page in PAGES if page.name == "README.md")
    linked = {target_of(readme, link)[0] for link in readme.links()}
    assert set((ROOT / "docs").glob("*.md")) - linked == set()


def test_commands_in_the_prose_exist():
    of_dev = set(re.findall(r"^dev_(\w+)\(\)", (ROOT / "dev").read_text(), re.MULTILINE))
    for page, span in SPANS:
        if found := re.match(r"\./dev ([a-z-]+)", span):
            assert found[1].replace("-", "_") in of_dev, (page, span)
        if found := re.match(r"tosac ([a-z]+)", span):
            assert options_in(span) <= options_by_command()[found[1]], (page, span)


def test_every_option_is_in_the_manual():
    options = options_in(model_converter("--help").stdout.decode())
    options = options.union(*options_by_command().values())
    assert options - options_in(" ".join(span for _, span in SPANS)) == set()


def test_paths_in_the_prose_exist():
    """Of sources, in a folder of the project."""
    for page, span in SPANS:
        if re.fullmatch(r"[\w/-]+/\w+\.(h|c|cpp|py|sh|txt|cmake)", span):
            assert not (ROOT / span.split("/")[0]).is_dir() or (ROOT / span).exists(), (page, span)


def test_every_example_has_a_check_or_a_reason():
    assert {block.language for block in BLOCKS} <= set(LANGUAGES)
    assert [name for name in NOT_RUN if not any(name in block.text for block in BLOCKS)] == []


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "false && true\ntrue\n"),
        ("sh", "./dev bench\nfalse | true\n"),
        ("sh", "false  # as in ./dev test\n"),
        ("sh", "for x in 1; do\n"),
        ("console", "$ seq 3\n1\n...\n4\n"),
        ("console", "$ seq 3\n1\n"),
        ("python", "import numpy\nnumpy.nothing\n"),
        ("c", "tosac_program_create(context, &program);\n"),
        ("cpp", "// tosa/graph.h\nclass Nothing;\n"),
        ("toml", "a = 1\n"),
        ("text", "$ true\n"),
        ("ruby", "1\n"),
    ],
)
def test_a_faulty_example_fails(tmp_path, language, text):
    with pytest.raises(Failure):
        Reader(tmp_path, os.environ).follow(Block(1, language, text))
