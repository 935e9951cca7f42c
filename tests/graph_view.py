"""Reads what `--html` and `--dot` write: as data, in Chromium and through Graphviz."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

from tests.harness import ROOT, TIMEOUT_S, missing, tosac

PACKAGES = ROOT / ".toolchain/browser"
SVG = "{http://www.w3.org/2000/svg}"


def write_page(model, folder, *options):
    tosac("inspect", model, "--html", folder / "page.html", *options)
    return folder / "page.html"


def data_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page.read_text())[1])


def shown_colouring(page):
    data = data_of(page)
    return data["colourings"][data["shown"]]


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or missing("Chromium, as from `apt install chromium`")
    if not PACKAGES.is_dir():
        missing("Playwright, which ./dev test installs")
    sys.path.append(str(PACKAGES))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@contextlib.contextmanager
def opened(browser, path):
    """Fails if the page asks for anything, breaks its own policy or throws."""
    viewport = {"width": 1400, "height": 860}
    with browser.new_context(viewport=viewport, offline=True, has_touch=True) as context:
        page = context.new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(str(what)))
        page.goto(path.as_uri())
        settle(page)
        assert page.locator("#totals").inner_text(), complaints
        yield page
        assert (requests, complaints) == ([path.as_uri()], [])


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def drawn_by_graphviz(path):
    """For each kind of thing in the picture, the lines of text and the fill of each."""
    program = shutil.which("dot") or missing("Graphviz, as from `apt install graphviz`")
    done = subprocess.run([program, "-Tsvg", path], capture_output=True, timeout=TIMEOUT_S)
    assert (done.returncode, done.stderr) == (0, b"")
    drawn = {"graph": [], "cluster": [], "node": [], "edge": []}
    for group in ElementTree.fromstring(done.stdout).iter(f"{SVG}g"):
        lines = [text.text.replace("\xa0", " ").strip() for text in group.findall(f"{SVG}text")]
        drawn[group.get("class")].append((lines, group[1].get("fill")))
    return drawn
