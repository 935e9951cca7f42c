"""The colourings of `--html` and `--dot`, beside the commands that give the same figures."""

from collections import Counter, defaultdict

import pytest

from tests import mlir_models
from tests.graph_view import data_of, drawn_by_graphviz, shown_colouring, write_page
from tests.harness import CASES, NO_DRIVER, ROOT, convert, corpus, refusal, report, tosac
from tests.shader_models import buffers, glsl
from tests.test_shader_placement import placeholder

NSS = CASES / "nss_shaped_24x40/model.tosa"
EVERY_OPERATOR = ROOT / "tests/every_operator.mlir"


@pytest.fixture
def split_model(tmp_path):
    chain = mlir_models.Chain("i8", (1, 8, 8, 4))
    x = chain.in_floats(chain.conv(chain.input, 8, 3, name="first"), "exp")
    return chain.write(tmp_path / "split.mlir", chain.conv(x, 4, name="second"))


def titles_of(page):
    return [box["title"] for box in data_of(page)["boxes"] if box["op"] is not None]


def cycles_checked(model, target):
    checked = report("check", model, "--target-profile", target, "--performance")
    metrics = checked["results"][0]["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "total_cycles")


def test_a_page_has_what_needs_no_device_and_is_always_the_same(tmp_path):
    tosac("inspect", NSS, "--html", tmp_path / "first.html", env=NO_DRIVER)
    data = data_of(tmp_path / "first.html")
    assert [each["name"] for each in data["colourings"]] == [
        "type",
        "kernel",
        "placement",
        "cycles",
    ]
    assert (data["shown"], [name for name, _ in data["missing"]]) == (0, ["time"])
    assert write_page(NSS, tmp_path).read_bytes() == (tmp_path / "first.html").read_bytes()


def test_a_large_model_is_planned_only_when_asked(tmp_path):
    chain = mlir_models.Chain("f32", (1, 4))
    x = chain.input
    for _ in range(10_001):
        x = chain.op("sin", [x])
    page = write_page(chain.write(tmp_path / "long.mlir", x), tmp_path, "--colour-by", "kernel")
    assert [each["name"] for each in data_of(page)["colourings"]] == ["type", "kernel"]
    assert "large, so it needs --colour-by cycles" in dict(data_of(page)["missing"])["cycles"]


def test_unknown_dimensions_leave_only_types_until_they_are_given(tmp_path):
    chain = mlir_models.Chain("i8", (1, "?", 8, 4))
    model = chain.write(tmp_path / "open.mlir", chain.relu(chain.input))
    assert "give --input-shape" in dict(data_of(write_page(model, tmp_path))["missing"])["kernel"]
    page = write_page(model, tmp_path, "--input-shape", "1x6x8x4", "--colour-by", "cycles")
    assert shown_colouring(page)["amounts"][0] > 0


def test_kernels_and_times_are_those_of_bench(tmp_path):
    bench = report("bench", NSS, "--profile", "--iterations", 1)
    ran = [[text.split()[0] for text in each["operators"]] for each in bench["profile"]]
    page = write_page(NSS, tmp_path, "--colour-by", "time", "--iterations", 1)
    kernels = defaultdict(list)
    for title, details in zip(
        titles_of(page), data_of(page)["colourings"][1]["details"], strict=True
    ):
        for detail in details:
            kernels[detail].append(title)
    assert sorted(kernels.values()) == sorted(filter(None, ran))

    time = shown_colouring(page)
    assert time["caption"] == f"Measured time on {bench['device']}"
    assert time["notes"][0].endswith(f"ms in {len(ran)} kernels")
    charged = [title for title, ms in zip(titles_of(page), time["amounts"], strict=True) if ms]
    assert len(charged) == len(kernels)
    assert charged.count("CONV2D") == sum("CONV2D" in each for each in ran) > 0


def test_a_shader_that_a_loop_repeats_is_charged_for_every_run(tmp_path):
    model = tmp_path / "loop.mlir"
    model.write_text(f"""!t = tensor<4xi32>
      !n = tensor<i32>
      func.func @main(%x: !t) -> !t {{
        %zero = "tosa.const"() <{{values = dense<0> : !n}}> : () -> !n
        %one = "tosa.const"() <{{values = dense<1> : !n}}> : () -> !n
        %r:2 = tosa.while_loop (%i = %zero, %v = %x) : (!n, !t) -> (!n, !t) {{
          %go = tosa.greater_equal %one, %i : (!n, !n) -> tensor<i1>
          tosa.yield %go : tensor<i1>
        }} do {{
        ^bb0(%j: !n, %w: !t):
          %next = tosa.add %j, %one : (!n, !n) -> !n
          %y = {placeholder("copy", "%w")}
          %z = tosa.clz %y : (!t) -> !t
          tosa.yield %next, %z : !n, !t
        }}
        return %r#1 : !t
      }}""")
    shader = tmp_path / "copy.comp"
    shader.write_text(glsl(buffers("int", "a", "result"), "result[x] = a[x];"))
    page = write_page(model, tmp_path, "--colour-by=time", "--iterations=1", f"--shader={shader}")
    assert titles_of(page) == ["WHILE_LOOP", "GREATER_EQUAL", "ADD", "CUSTOM", "CLZ"]
    for colouring in data_of(page)["colourings"][1:3]:
        assert [len(each) for each in colouring["details"]] == [0, 0, 0, 2, 2]


def test_placement_gives_reasons_and_cycles_add_up(split_model, tmp_path):
    page = write_page(
        split_model, tmp_path, "--colour-by", "placement", "--target", "ethos-u55-128"
    )
    placement = shown_colouring(page)
    assert placement["badges"] == ["NPU"] * 2 + ["CPU"] * 3 + ["NPU"] * 2
    assert placement["notes"] == ["2 regions on the NPU"]
    assert "fp32" in placement["details"][3][0]
    cycles = data_of(page)["colourings"][-1]
    first, second = (amount for amount in cycles["amounts"] if amount)
    assert first + second == pytest.approx(cycles_checked(split_model, "ethos-u55-128"), abs=1)
    assert cycles["badges"][:3] == [f"{first:,.0f} cycles", "fused", "CPU"]


def test_a_stream_is_estimated_on_its_own_npu(tmp_path):
    stream = convert(NSS, tmp_path / "nss.npz", "--target", "ethos-u65-256")
    cycles = shown_colouring(write_page(stream, tmp_path, "--colour-by", "cycles"))
    assert cycles["caption"] == "Estimated cycles on ethos-u65-256"
    total = sum(filter(None, cycles["amounts"]))
    assert total == pytest.approx(cycles_checked(stream, "ethos-u65-256"), abs=1)
    other = ("--colour-by", "cycles", "--target", "ethos-u55-128", "--dot", tmp_path / "x.dot")
    assert "compiled for ethos-u65-256" in refusal(4, "inspect", stream, *other)


def test_a_fragmented_program_shows_its_regions(tmp_path):
    program = corpus("pte/mobilenet_v2_ethosu_11_delegates.pte")
    page = write_page(program, tmp_path, "--colour-by", "placement")
    placement = shown_colouring(page)
    assert placement["caption"] == "Placement on ethos-u55-128"
    placed = Counter(zip(placement["badges"], titles_of(page), strict=True))
    assert placed["NPU", "EthosUBackend"] == 11
    assert placed["CPU", "aten::add.out"] == 10


def test_graphviz_draws_the_same_graph_in_the_same_colours(split_model, tmp_path):
    dot = tmp_path / "graph.dot"
    page = write_page(split_model, tmp_path, "--dot", dot, "--colour-by", "placement")
    drawn, placement = drawn_by_graphviz(dot), shown_colouring(page)
    fills = [placement["swatches"][i]["fill"] for i in placement["swatchOf"]]
    operators, legend = drawn["node"][1:-3], drawn["node"][-2:]
    assert [(lines[0], fill) for lines, fill in operators] == list(
        zip(titles_of(page), fills, strict=True)
    )
    assert legend == [(["NPU"], fills[0]), (["CPU"], fills[2])]
    assert operators[0][0] == ["CONV2D", "first", "weight int8[8,3,3,4]  bias int32[8]", "NPU"]
    assert [lines for lines, _ in drawn["edge"]][:2] == [["int8[1,8,8,4]"], ["int32[1,8,8,8]"]]
    assert len(drawn["edge"]) == len(operators) + 1


def test_graphviz_draws_regions_as_clusters(tmp_path):
    tosac("inspect", EVERY_OPERATOR, "--dot", tmp_path / "graph.dot")
    clusters = drawn_by_graphviz(tmp_path / "graph.dot")["cluster"]
    assert [lines for lines, _ in clusters] == [[], ["else"], [], ["body"], ["Legend"]]


@pytest.mark.parametrize(
    ("status", "model", "options", "words"),
    [
        (4, EVERY_OPERATOR, ["--colour-by", "kernel"], "WHILE_LOOP '%last' at line 111"),
        (4, EVERY_OPERATOR, ["--colour-by", "time"], "WHILE_LOOP '%last' at line 111"),
        (5, NSS, ["--colour-by", "time"], "Vulkan"),
        (2, NSS, ["--target", "vulkan"], "must be an Ethos-U"),
        (2, NSS, ["--dot", "page.html"], "both name page.html"),
        (5, NSS, ["--dot", "nowhere/graph.dot"], "nowhere"),
    ],
)
def test_a_refusal_writes_nothing(status, model, options, words, tmp_path):
    arguments = ("inspect", model, "--html", "page.html", *options)
    assert words in refusal(status, *arguments, env=NO_DRIVER, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_colouring_needs_a_file():
    assert "needs --html or --dot" in refusal(2, "inspect", NSS, "--colour-by", "kernel")
