"""Runs `tosac check`, and holds every report against the schema inside MLIA's package."""

import functools
import json
import sys

from tests.harness import ROOT, missing, report

PACKAGES = ROOT / ".toolchain/mlia"
BOTH = ("--compatibility", "--performance")


def resource(name):
    path = PACKAGES / "mlia/resources" / name
    return path if path.exists() else missing("MLIA, which ./dev test installs")


@functools.cache
def validator():
    names = ("mlia-output-schema-1.2.0.json", "mlia-target-schema-1.0.0.json")
    output, target = (json.loads(resource(name).read_text()) for name in names)
    sys.path.append(str(PACKAGES))
    import jsonschema
    import referencing

    registry = referencing.Resource.from_contents(target) @ referencing.Registry()
    checker = jsonschema.FormatChecker()
    return jsonschema.Draft202012Validator(output, registry=registry, format_checker=checker)


def document(model, profile, *options, **settings):
    found = report("check", model, "--target-profile", profile, *options, **settings)
    validator().validate(found)
    for result in found["results"]:
        assert result["producer"] in [backend["id"] for backend in found["backends"]]
        ids = [entity["id"] for entity in result["entities"]]
        named = [each.get("entity_id") for each in result["checks"] + result["breakdowns"]]
        named += [name for each in result["advice"] for name in each["affected_entity_ids"]]
        named += [name for each in result["entities"] for name in each.get("child_ids", [])]
        assert len(set(ids)) == len(ids) and set(named) - {None} <= set(ids)
    return found


def check(model, profile, *options, **settings):
    """The compatibility result and the performance result."""
    return document(model, profile, *BOTH, *options, **settings)["results"]


def metrics(result):
    return {metric["name"]: metric["value"] for metric in result["metrics"]}


def entities(result, kind):
    return [entity for entity in result["entities"] if entity["kind"] == kind]


def advice(result, kind):
    return [each for each in result["advice"] if each["details"]["kind"] == kind]


def regions(result):
    """Each one's place, and its bytes in and out."""
    return [
        (each["placement"], each["attributes"]["input_bytes"], each["attributes"]["output_bytes"])
        for each in entities(result, "region")
    ]


def cycles(model, profile, *options):
    (result,) = document(model, profile, "--performance", *options)["results"]
    return metrics(result)["total_cycles"]
