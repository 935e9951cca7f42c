"""The examples that ./dev check-manual leaves out: a text that is in each, and the reason."""

import re

NOT_RUN = {
    "./dev test": "the whole suite, which CI runs",
    "./dev drivers": "minutes; ./dev test runs its quick form",
    "./dev faults": "minutes; ./dev test runs a sample",
    "./dev bench": "up to half an hour, and it installs PyTorch",
    "./dev conformance": "minutes; ./dev test runs its quick form",
    "--preset release": "a second build from nothing",
    "TOSAC_BUILD_DIR=build-release": "the whole suite, on that build",
    "pip install git+": "a build from nothing; ./dev check-packages runs it",
    "python train.py": "training, which installs PyTorch and replaces the models",
    "EthosUPartitioner": "it needs PyTorch; ./dev ethos-u -k executorch makes the same calls",
    "lrn_net_int8": "it needs PyTorch to export the program",
}
# These stand for their whole block, whose commands depend on each other.
WHOLE_BLOCKS = {"python train.py"}


def name_in(text):
    code = re.sub(r"(^|\s)#.*", "", text)
    return next((name for name in NOT_RUN if name in code), None)
