"""Compares tosac's reference and kernels with Arm's reference model, operator by operator."""

import argparse
import re
import sys

from tests.conformance import layer, suite, table


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one case per combination of types")
    parser.add_argument("--operator", default=".*", metavar="REGEX", help="such as 'conv2d|add'")
    parser.add_argument("--case", default=".*", metavar="REGEX", help="the name of a case")
    parser.add_argument("--paths", action="store_true", help="force each kernel path in turn")
    parser.add_argument(
        "--arm-layer",
        action="store_true",
        help="instead, run our VGFs on Arm's emulation layer, and Arm's on our kernels",
    )
    parser.add_argument("--update-docs", action="store_true", help="rewrite the operator table")
    options = parser.parse_args()
    is_whole = {options.operator, options.case} == {".*"}
    if options.update_docs and (options.quick or not is_whole):
        parser.error("--update-docs needs the full run")
    if options.arm_layer and (options.paths or options.update_docs):
        parser.error("--arm-layer goes with neither --paths nor --update-docs")

    print(f"Collecting cases in {suite.FOLDER}", file=sys.stderr)
    cases = suite.collect(options.quick, options.operator)
    cases = [case for case in cases if re.fullmatch(options.case, case.name)]
    if not cases:
        parser.error("no case matches")
    if options.arm_layer:
        return layer.report(suite.run_on_layer(cases), is_whole)
    outcomes = []
    reports = []
    for outcome in suite.run(cases, options.paths):
        outcomes.append(outcome)
        if outcome.failures:
            reports.append(
                suite.failure_report(outcome, options.quick) + " --paths" * options.paths
            )
            print(reports[-1], flush=True)
        if len(outcomes) % 250 == 0:
            print(f"{len(outcomes)} of {len(cases)} cases", file=sys.stderr)
    listing = suite.FOLDER / "failures.txt"
    listing.write_text("".join(f"{report}\n" for report in reports))
    print(table.summary(outcomes))
    print(f"{len(reports)} failed: see {listing}" if reports else "None failed.")
    if options.update_docs:
        table.update_page(outcomes)
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
