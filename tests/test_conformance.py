"""The quick subset of ./dev conformance."""

import pytest

from tests import harness


@pytest.mark.usefixtures("spawned_pythons_open_the_library")
def test_every_combination_of_types_matches_arms_reference_model(tmp_path):
    harness.package_dir("tosa_tools")
    from tests.conformance import needs, suite

    cases = suite.collect(quick=True)
    assert len({case.operator for case in cases}) == 74  # CUSTOM has no meaning to compare.
    failures = [suite.failure_report(o, quick=True) for o in suite.run(cases) if o.failures]
    # Here, as two tests must not generate the cases at once.
    failures += needs.disagreements(cases, tmp_path, step=3)
    assert not failures, "\n".join(failures)


@pytest.mark.usefixtures("spawned_pythons_open_the_library")
def test_some_operators_pass_through_model_converter_on_arms_layer(capsys):
    for name in ("tosa_tools", *harness.ARM_SDK):
        harness.package_dir(name)
    from tests.conformance import layer, suite

    cases = suite.collect(quick=True, operator_pattern="const|mul|while_loop")
    status = layer.report(suite.run_on_layer(cases), is_whole=True)
    assert status == 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--filter abs --target-dtype int64", "element type int64 belongs to TOSA 1.1"),
        ("--filter dim --target-dtype int8", "operator DIM belongs to TOSA 1.1"),
        ("--filter identity --target-dtype bs32_fp8ue8m0_fp8e4m3", "TOSA 1.1"),
    ],
)
def test_what_arms_generator_writes_for_the_next_version_is_refused(tmp_path, options, reason):
    library = harness.package_dir("tosa_tools") / "tosa_reference_model"
    harness.judge(
        "tosa_verif_build_tests",
        *("-o", tmp_path, "--target-shape", "32", *options.split()),
        *("--generate-lib-path", library / "libtosa_reference_generate_lib.so"),
    )
    models = sorted(tmp_path.rglob("test.tosa"))
    assert reason in harness.refusal(4, "convert", models[0], "-o", tmp_path / "out.vgf")
