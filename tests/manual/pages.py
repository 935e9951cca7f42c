"""The project's Markdown files, as their prose, links, anchors and examples."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.harness import ROOT

FENCED = re.compile(r"^( *)```(\S*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str


@dataclass(frozen=True)
class Page:
    name: str  # Its path from the root.
    text: str

    @property
    def prose(self):
        return FENCED.sub("", self.text)

    def blocks(self):
        for found in FENCED.finditer(self.text):
            text = re.sub(f"^{found[1]}", "", found[3], flags=re.MULTILINE)
            yield Block(self.text.count("\n", 0, found.start()) + 1, found[2], text)

    def code_spans(self):
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", self.prose))

    def anchors(self):
        """As GitHub makes them from the headings."""
        seen = Counter()
        for heading in re.findall(r"^#+ (.*)", self.prose, re.MULTILINE):
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def read_page(path):
    return Page(str(path.relative_to(ROOT)), path.read_text())


def all_pages():
    paths = []
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if not name.startswith((".", "build"))]
        paths += [Path(folder, name) for name in files if name.endswith(".md")]
    return [read_page(path) for path in sorted(paths)]


def target_of(page, link):
    """The file that a link leads to, and its anchor."""
    file, _, anchor = link.partition("#")
    source = ROOT / page.name
    return Path(os.path.normpath(source.parent / file)) if file else source, anchor


def broken_links(page):
    for link in page.links():
        if re.match(r"https?://", link):
            continue
        path, anchor = target_of(page, link)
        if not path.exists() or not path.is_relative_to(ROOT):
            yield f"{page.name}: {link} leads to no file"
        elif anchor and (path.suffix != ".md" or anchor not in read_page(path).anchors()):
            yield f"{page.name}: {link} leads to no heading"
