"""`tosac check` on models, for the Ethos-U and for Vulkan."""

import datetime
import hashlib
import json
import subprocess

import numpy as np
import pytest

from tests import executorch_rules, mlia, shader_models
from tests.ethosu import vela
from tests.harness import BIN, CASES, NO_DRIVER, UPSCALERS, convert, corpus, refusal, report, tosac
from tests.manual.files import write_shader_model
from tests.mlia import advice, check, cycles, entities, metrics, regions
from tests.mlir_models import Chain, mobilenet_v2, random_model

U55, U85 = "ethos-u55-128", "ethos-u85-256"
PROFILES = vela.TARGETS + vela.U85_TARGETS
UPSCALER = UPSCALERS[0]


def two_layers(folder, between=None, nchw=False):
    chain = Chain("i8", (1, 8, 32, 32) if nchw else (1, 32, 32, 8))
    x = chain.transpose(chain.input, (0, 2, 3, 1)) if nchw else chain.input
    x = chain.conv(x, 64, 3, name="first")
    x = chain.in_floats(x, between) if between else x
    return chain.write(folder / f"{between}_{nchw}.mlir", chain.conv(x, 2, name="second"))


def test_int8_mobilenet_v2_runs_whole(tmp_path):
    model = corpus("tosa/mobilenet_v2_int8.tosa")
    compatibility, performance = check(model, U85, "--strict", env=NO_DRIVER)
    assert compatibility["status"] == performance["status"] == "ok"
    assert metrics(compatibility) == {"accelerator_operator_percentage": 100.0}
    assert regions(compatibility) == [("NPU", 3 * 224 * 224, 1000)]
    layers = entities(performance, "layer")
    assert sum(layer["attributes"]["op_type"].endswith("CONV2D") for layer in layers) == 53
    assert not any(layer["name"].startswith("layer-") for layer in layers)
    assert "is NCHW" in advice(performance, "layout")[0]["message"]
    assert len(tosac("check", model, "-t", U85, *mlia.BOTH).stdout.splitlines()) < 40


def test_fp32_mobilenet_v2_needs_quantising(tmp_path):
    model = mobilenet_v2(tmp_path / "fp32.mlir", "f32")
    compatibility, performance = check(model, U85)
    assert compatibility["status"] == performance["status"] == "incompatible"
    assert metrics(compatibility) == {"accelerator_operator_percentage": 0}
    assert metrics(performance) == {}
    (quantise,) = compatibility["advice"]
    assert "Quantise the model" in quantise["message"]
    real = cycles(mobilenet_v2(tmp_path / "int8.mlir", "i8"), U85)
    assert quantise["details"]["estimated_cycles_after"] == pytest.approx(real, rel=0.05)
    text = tosac("check", model, "-t", U85, "--strict", status=4).stdout
    assert "the NPU has no fp32" in text and len(text.splitlines()) < 15


def test_ok_is_exactly_when_convert_succeeds(tmp_path):
    outcomes = []
    for seed in range(100):
        model, profile = random_model(tmp_path / "model.mlir", seed), PROFILES[seed % 9]
        budget = ["--memory-mode=Shared_Sram", "--arena-cache-size=3000"] if seed % 4 == 0 else []
        command = [BIN / "tosac", "convert", model, "-o", tmp_path / "m.npz", "--target", profile]
        converted = subprocess.run([*command, *budget], capture_output=True, text=True)
        assert converted.returncode in (0, 4), converted.stderr
        (result,) = mlia.document(model, profile, *budget)["results"]
        assert (result["status"] == "ok") == (converted.returncode == 0), seed
        refused = [each["attributes"] for each in entities(result, "operator")]
        reasons = [each["reason"] for each in refused if "remedy" in each] + result["errors"]
        assert bool(reasons) == (converted.returncode == 4), seed
        assert all(reason in converted.stderr for reason in reasons), seed
        outcomes.append(result["status"] + " memory" * len(result["errors"]))
    assert min(map(outcomes.count, ["ok", "partial", "incompatible memory"])) >= 5


def test_the_document_describes_the_run():
    found = mlia.document(UPSCALER, U85)
    assert [result["kind"] for result in found["results"]] == ["compatibility"]
    assert found["model"]["hash"] == hashlib.sha256(UPSCALER.read_bytes()).hexdigest()
    age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(found["timestamp"])
    assert datetime.timedelta(0) <= age < datetime.timedelta(hours=1)
    assert found["target"]["components"] == [
        {"type": "npu", "family": "ethos-u", "model": "u85", "variant": "256"}
    ]
    found["target"]["components"][0]["macs"] = 256
    assert not mlia.validator().is_valid(found)


@pytest.mark.parametrize("profile", [U55, "ethos-u65-512", U85])
def test_the_figures_are_those_of_the_converted_file(tmp_path, profile):
    made = report("convert", UPSCALER, "-o", tmp_path / "m.npz", "--target", profile)
    _, performance = check(UPSCALER, profile)
    totals = metrics(performance)
    assert performance["mode"] == "predicted" and "estimates" in performance["warnings"][0]
    sizes = ("scratch_bytes", "fast_scratch_bytes", "command_bytes", "weights_bytes")
    areas = [value for name, value in totals.items() if name.endswith("_memory_area_size")]
    assert sum(areas) == sum(made[name] for name in sizes)
    assert totals["sram_memory_area_size"] == (made["fast_scratch_bytes"] or made["scratch_bytes"])
    clock = 500e6 if profile == U55 else 1e9
    assert totals["inferences_per_second"] == pytest.approx(clock / totals["total_cycles"], 1e-3)
    layers = [metrics(each) for each in performance["breakdowns"]]
    assert sum(each["op_cycles"] for each in layers) == pytest.approx(totals["total_cycles"], abs=9)
    assert [each["mac_count"] for each in layers[-3:]] == [1024 * 9 * n for n in (96, 1024, 96)]
    middle, peak = layers[-2], int(profile.split("-")[-1])
    used = 100 * middle["mac_count"] / middle["op_cycles"] / peak
    assert middle["util_mac_percentage"] == pytest.approx(used, 1e-3)
    for artifact in (
        tmp_path / "m.npz",
        convert(UPSCALER, tmp_path / "m.bin", "--target", profile),
    ):
        assert cycles(artifact, profile) == totals["total_cycles"]
    for form in ("m.mlir", "m.json", "m.vgf"):
        assert cycles(convert(UPSCALER, tmp_path / form), profile) == totals["total_cycles"]


def test_layers_say_what_bounds_them():
    def only_layer(*options):
        _, performance = check(CASES / "linear_640_128/model.tosa", U55, *options)
        (layer,) = [each for each in entities(performance, "layer") if "CONV" in str(each)]
        return layer["attributes"], advice(performance, "under-used-layer")[0]["message"]

    layer, words = only_layer()
    assert (layer["bound"], layer["bounding_memory"]) == ("memory", "OffChipFlash")
    assert "waits for its weights from OffChipFlash" in words
    layer, words = only_layer("--memory-mode=Sram_Only")
    assert layer["bound"] == "compute" and "too few pixels to reuse its weights" in words


def test_a_memory_that_adds_little_does_not_bound_a_layer():
    _, performance = check(UPSCALER, U85)
    for layer, cost in zip(entities(performance, "layer"), performance["breakdowns"], strict=True):
        if layer["attributes"]["bound"] == "memory":
            assert metrics(cost)["npu_cycles"] < 0.9 * metrics(cost)["op_cycles"] + 1


def test_quantising_is_no_remedy_for_a_shader():
    (result,) = mlia.document(corpus("mlir/converter_custom.mlir"), U85)["results"]
    assert (result["status"], result["advice"]) == ("incompatible", [])


def test_the_dominant_layer_is_named(tmp_path):
    _, performance = check(two_layers(tmp_path), U55)
    (dominant,) = advice(performance, "dominant-layer")
    assert dominant["message"].startswith("CONV2D 'first' takes")
    assert dominant["affected_entity_ids"] == [entities(performance, "layer")[0]["id"]]


def test_an_operator_that_splits_the_graph(tmp_path):
    compatibility, performance = check(two_layers(tmp_path, "exp"), U85)
    assert compatibility["status"] == performance["status"] == "partial"
    assert metrics(compatibility)["accelerator_operator_percentage"] == pytest.approx(100 * 4 / 7)
    places = [each["placement"] for each in entities(compatibility, "operator")]
    assert places == ["NPU"] * 2 + ["CPU"] * 3 + ["NPU"] * 2
    assert [each["status"] == "pass" for each in compatibility["checks"]] == [
        place == "NPU" for place in places
    ]
    assert regions(compatibility) == [
        ("NPU", 8192, 65536),
        ("CPU", 65536, 65536),
        ("NPU", 65536, 2048),
    ]
    assert [each["name"] for each in entities(performance, "layer")] == ["first", "second"]
    (split,) = advice(compatibility, "split")
    assert "by EXP 'exp': 65,536 bytes go to the CPU" in split["message"]
    assert split["details"]["estimated_cycles_after"] == cycles(two_layers(tmp_path), U85)
    (alone,) = mlia.document(two_layers(tmp_path, "exp"), U85, "--performance")["results"]
    assert advice(alone, "split")
    assert "the rest of the model (CAST" in advice(compatibility, "quantise")[0]["message"]
    text = tosac("check", two_layers(tmp_path, "exp"), "-t", U85, "--verbose").stdout
    assert "  NPU  CONV2D 'first'\n" in text and "  CPU  EXP 'exp'\n" in text


@pytest.mark.parametrize("profile", [U55, U85])
def test_an_nchw_input_is_priced(tmp_path, profile):
    _, performance = check(two_layers(tmp_path, nchw=True), profile)
    (layout,) = advice(performance, "layout")
    assert "is NCHW, so TRANSPOSE 'to_nhwc' costs" in layout["message"]
    saved = metrics(performance)["total_cycles"] - cycles(two_layers(tmp_path), profile)
    assert layout["details"]["estimated_cycles_saved"] == pytest.approx(saved, abs=1)
    assert entities(performance, "layer")[0]["name"] == "to_nhwc"


def test_a_large_model_has_only_its_first_layers_compiled_again(tmp_path):
    _, performance = check(mobilenet_v2(tmp_path / "nchw.mlir", "i8", nchw=True), U55)
    nhwc = cycles(mobilenet_v2(tmp_path / "nhwc.mlir", "i8"), U55)
    priced = advice(performance, "layout")[0]["details"]["estimated_cycles_saved"]
    assert priced == pytest.approx(metrics(performance)["total_cycles"] - nhwc, rel=0.3)


@pytest.mark.parametrize(
    ("options", "status", "count"),
    [("--memory-mode=Shared_Sram --arena-cache-size=2000", "incompatible", 2), ("", "ok", 1)],
)
def test_advice_on_memory_can_be_followed(options, status, count):
    model = UPSCALER if options else CASES / "linear_640_128/model.tosa"
    results = check(model, U85, *options.split())
    assert results[0]["status"] == status
    offers = [each for result in results for each in advice(result, "memory-mode")]
    assert len(offers) == count
    for offer in offers:
        words = offer["message"].replace(",", "").split()
        flags = {word: words[i + 1] for i, word in enumerate(words) if word.startswith("--")}
        flags = dict(option.split("=") for option in options.split()) | flags
        after = cycles(model, U85, *map("=".join, flags.items()))
        assert after == offer["details"]["estimated_cycles_after"]


def test_several_profiles_are_one_table_and_one_document():
    found = mlia.document(UPSCALER, "all", "--performance")
    assert [result["producer"] for result in found["results"]] == [f"tosac/{p}" for p in PROFILES]
    totals = [metrics(result)["total_cycles"] for result in found["results"]]
    assert totals[0] == cycles(UPSCALER, U55) and len(set(totals)) == 9
    text = tosac("check", UPSCALER, "-t", f"{U55},{U85}", "-t", "vulkan", "--performance").stdout
    rows = [line.split() for line in text.splitlines() if line.startswith("  ")][1:]
    assert [row[:2] for row in rows] == [[U55, "ok"], [U85, "ok"], ["vulkan", "ok"]]
    assert rows[0][3] == f"{totals[0]:,}" and "estimates" in text


def test_a_name_stays_text(tmp_path):
    chain = Chain("f32", (4,))
    model = chain.write(tmp_path / "m.mlir", chain.op("exp", [chain.input], name=r"\1B[2J\22\FF"))
    assert "\x1b" not in tosac("check", model, "-t", U55, "--verbose").stdout
    assert entities(check(model, U55)[0], "operator")[0]["name"] == '\x1b[2J"\ufffd'


@pytest.mark.parametrize(
    ("status", "arguments", "words"),
    [
        (2, "MODEL", "--target-profile is required"),
        (2, "MODEL -t ethos-u85", "ethos-u85-2048"),
        (4, "MODEL -t ethos-u55-64", "not supported"),
        (3, "absent.tosa -t ethos-u55-128", "absent.tosa: cannot read"),
        (2, "MODEL -t ethos-u55-128 --input-shape 1x?x8x3", "give --input-shape"),
        (2, "MODEL -t ethos-u55-128 --memory-mode Mine", "Shared_Sram"),
        (2, "MODEL -t ethos-u55-128 --device 0", "does not apply"),
        (2, "MODEL -t vulkan --optimise size", "needs an Ethos-U target"),
        (5, "MODEL -t vulkan", "Vulkan"),
    ],
)
def test_what_gets_no_report(status, arguments, words):
    command = [UPSCALER if word == "MODEL" else word for word in arguments.split()]
    assert words in refusal(status, "check", *command, env=NO_DRIVER)


def vulkan(model, *options):
    (result,) = mlia.document(model, "vulkan", *options)["results"]
    details = {each["id"]: each.get("details") for each in result["checks"]}
    return result, details["device_features"]["lacks"], details["executorch_vgf_runtime"]["reasons"]


def test_vulkan_gets_the_plan_that_runs():
    result, lacks, problems = vulkan(UPSCALER)
    assert result["status"] == "ok" and problems == []
    device = report("devices")["devices"][0]
    assert ("VK_ARM_data_graph" in json.dumps(lacks)) == (device["data_graph"] != "native")
    ran = report("bench", UPSCALER, "--backend=compute", "--iterations=1", "--profile")
    assert metrics(result)["scratch_bytes"] == ran["scratch_bytes"]
    assert [each["attributes"]["operators"] for each in entities(result, "kernel")] == [
        kernel["operators"] for kernel in ran["profile"]
    ]


def test_unknown_dimensions_are_not_for_executorch(arm_sdk, tmp_path):
    vgf = convert(UPSCALER, tmp_path / "any.vgf", "--input-shape=1x?x?x3")
    result, _, problems = vulkan(vgf)
    assert result["status"] == "skipped" and "--input-shape" in result["warnings"][0]
    assert problems == executorch_rules.problems(vgf) != []
    assert vulkan(vgf, "--input-shape=1x8x8x3")[2] == []


def test_vulkan_lists_each_shader_that_it_cannot_run(arm_sdk, tmp_path):
    build = shader_models.Builder(tmp_path)
    declarations = shader_models.buffers("int", "a", "b")
    declarations += "layout(push_constant) uniform P { int k; };"
    x = build.op("ABS", build.input(np.zeros(4, np.int32)))
    for _ in range(2):
        code = shader_models.glsl(declarations, "b[x] = a[x] * k;", local=(1024, 1024))
        views = [shader_models.buffer(x)], [shader_models.buffer(build.like(x))]
        x = build.shader(code, *views)
    model = build.save(x)
    result, _, problems = vulkan(model)
    assert [each["placement"] for each in entities(result, "operator")] == ["GPU", "CPU", "CPU"]
    assert "invocations" in entities(result, "operator")[2]["attributes"]["reason"]
    theirs = executorch_rules.problems(convert(model, tmp_path / "m.vgf"))
    assert len(problems) == len(theirs) == 2 and "has push constants" in problems[0]


def test_a_shader_with_push_constants_can_be_checked_and_timed(tmp_path):
    write_shader_model(tmp_path)
    model = convert(tmp_path / "model.tosa", tmp_path / "m.vgf", "--shader", tmp_path / "warp.comp")
    result, _, problems = vulkan(model)
    assert result["status"] == "ok" and "has push constants" in problems[0]
    timed = ["inspect", model, "--dot", tmp_path / "m.dot", "--colour-by", "time"]
    assert "--push-constants" in refusal(2, *timed)
    tosac(*timed, "--push-constants", tmp_path / "values.bin")
    assert " ms" in (tmp_path / "m.dot").read_text()
