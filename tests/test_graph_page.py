"""The page of `--html`, used in headless Chromium."""

import pytest

from tests import graph_view, mlir_models
from tests.graph_view import drawn_by_graphviz, opened, settle, write_page
from tests.harness import ROOT, UPSCALERS, operator, tensor, tosac, write_block

# As a file has each, and as it must be shown.
HOSTILE_NAMES = {
    b"</script><img src=x>": "</script><img src=x>",
    b"<!--<script>": "<!--<script>",
    b"a\"];b'\\N\\": "a\"];b'\\N\\",
    b"&amp; {model} \xc3\xa9": "&amp; {model} é",
    b"\x1b[31mred\n": "\\x1b[31mred\\x0a",
    b"bad\xff\xc0\xe2\x80\xae": "bad\\xff\\xc0\\xe2\\x80\\xae",
}


@pytest.fixture(scope="module")
def browser():
    with graph_view.chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def mobilenet_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mobilenet")
    return write_page(mlir_models.mobilenet_v2(folder / "mobilenet.mlir", "i8"), folder)


@pytest.fixture
def page(browser, mobilenet_page):
    with opened(browser, mobilenet_page) as made:
        yield made


def card(page, text):
    return page.locator(".card").filter(has=page.get_by_text(text, exact=True)).first


def place(page, text):
    settle(page)
    box = card(page, text).bounding_box()
    return box["x"], box["y"], box["width"]


def near(*values):
    return pytest.approx(values, abs=2)


def test_it_opens_readable_and_moves_by_mouse_touch_and_keys(page):
    assert card(page, "CONV2D").inner_text().splitlines() == [
        "CONV2D",
        "conv2d_3",
        "weight int8[32,3,3,3]",
        "bias int32[32]  stride [2,2]",
    ]
    assert "int32[1,112,112,32]" in page.locator(".types").all_inner_texts()
    clipped = "cards => cards.filter(each => each.scrollHeight > each.clientHeight).length"
    assert page.locator(".card").evaluate_all(clipped) == 0
    name = "depthwise_conv2d_13"
    x, y, width = place(page, name)

    page.mouse.move(x + 20, y + 20)
    page.mouse.down()
    page.mouse.move(x + 50, y - 20, steps=3)
    page.mouse.up()
    assert place(page, name) == near(x + 30, y - 40, width)
    assert page.locator("#details").is_hidden()
    page.mouse.wheel(30, 60)
    assert place(page, name) == near(x, y - 100, width)
    page.keyboard.press("ArrowUp")
    assert place(page, name) == near(x, y - 20, width)

    # What is under the pointer stays there.
    page.mouse.move(x, y - 20)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    *corner, wider = place(page, name)
    assert tuple(corner) == near(x, y - 20)
    assert wider > 1.2 * width
    page.keyboard.press("1")
    assert place(page, name)[2] == width

    touches = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 100), ("touchMove", 150), ("touchEnd", None)):
        points = [{"x": 800 + side * spread, "y": 400} for side in (-1, 1) if spread]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert place(page, name)[2] == pytest.approx(1.5 * width, rel=0.02)

    page.get_by_role("button", name="Fit").click()
    settle(page)
    assert page.locator(".card").count() == 0
    page.keyboard.press("1")
    page.locator("#overview").click(position={"x": 30, "y": 800})
    settle(page)
    assert card(page, "output").is_visible()


def test_search_and_click_lead_to_details(page):
    page.keyboard.press("/")
    page.keyboard.type("conv2d 1280")
    assert page.locator("#found").inner_text() == "1 found"
    settle(page)
    assert page.locator(".box:not(.dimmed) .title").all_inner_texts() == ["CONV2D"]
    page.locator("#search").fill("type:add")
    for key in ("Enter", "Enter", "Shift+Enter", "Shift+Enter"):
        page.keyboard.press(key)
    assert page.locator("#found").inner_text() == "10 of 10"
    assert "int32[1,7,7,160]" in page.locator("#details").inner_text()
    page.locator("#search").fill("no such thing")
    assert page.locator("#found").inner_text() == "0 found"

    page.keyboard.press("Escape")
    page.keyboard.press("Home")
    x, y, _ = place(page, "conv2d_3")
    page.mouse.click(x + 30, y + 30)
    details = page.locator("#details").inner_text()
    for fact in ("10,838,016", "int8[32,3,3,3] all 3", "int8[1,224,224,3]", "kernel 1", "cycles"):
        assert fact in details
    page.locator("#details .row").last.click()
    settle(page)
    assert page.locator(".selected .title").inner_text() == "RESCALE"
    page.keyboard.press("j")
    assert page.locator("#details h2").inner_text() == "CLAMP"


def test_the_colourings_switch_with_their_legends(page):
    def look(title):
        settle(page)
        head = card(page, title).locator(".head")
        colour = head.evaluate("head => getComputedStyle(head).backgroundColor")
        return colour, head.locator(".badge").inner_text()

    assert look("CONV2D") != look("CLAMP")
    page.get_by_role("button", name="kernel", exact=True).click()
    assert look("CONV2D") == look("CLAMP")
    assert look("CONV2D")[0] != look("DEPTHWISE_CONV2D")[0]
    page.keyboard.press("c")
    assert look("CONV2D")[1] == "NPU"
    page.get_by_role("button", name="time", exact=True).click()
    assert "needs --colour-by time" in page.locator("#key").inner_text()
    page.get_by_role("button", name="cycles", exact=True).click()
    assert page.locator("#key h2").inner_text() == "Estimated cycles on ethos-u85-256"
    hottest = page.locator("#key .row").first
    hottest.click()
    assert page.locator("#found").inner_text() == hottest.locator("small").inner_text() + " found"


def test_a_diff_opens_on_what_changed_and_ranks_the_errors(browser, tmp_path):
    tosac("diff", *UPSCALERS, "--seed", 0, "--html", tmp_path / "diff.html", status=1)
    with opened(browser, tmp_path / "diff.html") as page:
        assert card(page, "CONV2D").locator(".badge").inner_text() == "changed"
        page.get_by_role("button", name="error", exact=True).click()
        worst = page.locator("#key h3 + .row")
        worst.click()
        settle(page)
        assert worst.locator("small").inner_text() == page.locator(".selected .badge").inner_text()


def test_regions_hold_their_operators(browser, tmp_path):
    with opened(browser, write_page(ROOT / "tests/every_operator.mlir", tmp_path)) as page:
        page.locator("#search").fill("%done")
        settle(page)
        loop, body, inner = (
            card(page, text).locator("..").bounding_box()
            for text in ("WHILE_LOOP", "body", "%done")
        )
    for outer, held in ((loop, body), (body, inner)):
        for start, size in (("x", "width"), ("y", "height")):
            assert outer[start] < held[start] < outer[start] + outer[size] - held[size]


def test_any_name_shows_as_text(browser, tmp_path):
    # Stand-ins of the same lengths, as flatc takes only UTF-8.
    names = [chr(ord("Q") + i) * len(name) for i, name in enumerate(HOSTILE_NAMES)]
    block = {
        "operators": [operator("ABS", [a], [b]) for a, b in zip(names, names[1:], strict=False)],
        "tensors": [tensor(name, "INT32", [2]) for name in names],
        "inputs": names[:1],
        "outputs": names[-1:],
    }
    contents = write_block(tmp_path / "plain.tosa", block).read_bytes()
    for stand_in, name in zip(names, HOSTILE_NAMES, strict=True):
        contents = contents.replace(stand_in.encode(), name)
    model = tmp_path / '<img src=x>"\\.tosa'
    model.write_bytes(contents)
    shown = list(HOSTILE_NAMES.values())

    with opened(browser, write_page(model, tmp_path, "--dot", tmp_path / "graph.dot")) as page:
        assert page.locator(".name").all_text_contents() == [*shown, shown[-1]]
        assert page.title() == str(model)
        for name in shown[1:]:
            page.keyboard.press("j")
            assert page.locator("#details dd").first.text_content() == name
        page.locator("#search").fill("</script><img")
        assert page.locator("#found").inner_text() == "1 found"
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)

    drawn = drawn_by_graphviz(tmp_path / "graph.dot")
    assert [lines[1] for lines, _ in drawn["node"][: len(shown)]] == shown
    assert drawn["graph"][0][0][0] == str(model)


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, mobilenet_page, tmp_path):
    changed = tmp_path / "changed.html"
    changed.write_text(mobilenet_page.read_text() + "<script>document.title = 'ran'</script>")
    with (
        pytest.raises(AssertionError, match="Content Security Policy"),
        opened(browser, changed) as page,
    ):
        title = page.title()
    assert title.endswith("mobilenet.mlir")
