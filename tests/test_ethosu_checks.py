"""The static checks accept Vela's streams, and catch changes to them."""

from collections import Counter

import pytest

from tests.ethosu import proof, tangled_graphs
from tests.ethosu.mutations import assert_caught, mutate, mutate_tangled_graphs
from tests.ethosu.vela import BLOCK_STREAM
from tests.harness import corpus

PROGRAMS = ("mobilenet_v2_ethosu", "mobilenet_v2_ethosu_11_delegates", "ethos_u_minimal_example")


def test_the_corpus_is_accepted_and_its_mutants_are_not(tmp_path):
    caught, tried = Counter(), Counter()
    files = [corpus(f"pte/{name}.pte").read_bytes() for name in PROGRAMS]
    streams = [stream for file in files for stream in BLOCK_STREAM.findall(file)]
    assert len(streams) == 13
    for stream in streams:
        (tmp_path / "stream.bin").write_bytes(stream)
        mutate(tmp_path / "stream.bin", caught, tried)
    assert_caught(caught, tried)
    assert caught["wait_removed"] == tried["wait_removed"] > 700


def test_velas_u85_streams_are_accepted_and_their_mutants_are_not(tmp_path):
    streams, caught, tried = mutate_tangled_graphs(range(30), tmp_path, samples=5)
    assert streams["sound"] >= 28
    assert_caught(caught, tried)
    assert caught["wait_removed"] == tried["wait_removed"] > 100


@pytest.mark.parametrize("name", ["COND_IF", "WHILE_LOOP"])
def test_branches_are_followed(name, tmp_path):
    model = tangled_graphs.write_control_flow(name, tmp_path / "model.tosa")
    with proof.vela_compiler() as compile_model:
        stream = compile_model(proof.Model(model, [], None), "ethos-u85-256")
    caught, tried = Counter(), Counter()
    mutate(stream, caught, tried, samples=1000)
    assert caught["address_far"] == tried["address_far"] > 0
    assert caught["wait_removed"] > 0
