"""The quick subset of ./dev conformance."""

from tests import harness


def test_every_combination_of_types_matches_arms_reference_model():
    harness.package_dir("tosa_tools")
    from tests.conformance import suite

    cases = suite.collect(quick=True)
    assert len({case.operator for case in cases}) == 74  # CUSTOM has no meaning to compare.
    failures = [suite.failure_report(o, quick=True) for o in suite.run(cases) if o.failures]
    assert not failures, "\n".join(failures)
