import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolution.networks.neat_genome import NeatGenome
from tests.naive_neat import NaiveNeat, random_network, run_arrays


def small():
    return {
        "type": "neat",
        "inputs": 2,
        "outputs": 1,
        "neurons": [{"id": 2, "bias": 1, "slope": 2}, {"id": 9, "bias": 3}],
        "links": [
            {"source": 0, "target": 9, "weight": 4},
            {"source": 9, "target": 2, "weight": 5},
            {"source": 2, "target": 9, "weight": 6, "recurrent": True},
            {"source": 1, "target": 2, "weight": 7, "enabled": False},
        ],
    }


def test_the_layout_for_the_kernel():
    genome = NeatGenome.from_json(small())
    assert genome.structure.tolist() == [2, 1, 4, 6, *[0, 6, ~3], *[3, ~2, ~2], 2, -1]
    assert genome.genes.tolist() == [4, 6, 3, 5, 1, 2]
    assert (genome.structure.dtype, genome.genes.dtype) == (np.int32, np.float32)


def test_the_naive_interpreter_follows_the_formulas():
    network = NaiveNeat(NeatGenome.from_json(small()).to_json())
    first = 1 / (1 + math.exp(2 * (5 * math.tanh(4 * 0.8 - 3) - 1)))
    second = 1 / (1 + math.exp(2 * (5 * math.tanh(6 * first - 3) - 1)))
    assert [*network([0.8, 9]), *network([0, 9])] == pytest.approx([first, second])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 3), st.integers(0, 8), st.floats(0, 1)
)
def test_the_arrays_equal_the_naive_interpreter_and_survive_a_file(
    seed, ins, outs, hidden, density
):
    data = random_network(seed, ins, outs, hidden, density)
    genome, naive = NeatGenome.from_json(data), NaiveNeat(data)
    sequence = np.random.default_rng(seed).uniform(-1, 1, (5, ins)).tolist()
    outputs = run_arrays(genome.structure, genome.genes, sequence)
    np.testing.assert_allclose(outputs, [naive(row) for row in sequence], atol=1e-4)

    again = NeatGenome.from_json(json.loads(json.dumps(genome.to_json())))
    assert again == genome and np.array_equal(again.structure, genome.structure)


def link(source, target):
    return lambda data: data["links"].append({"source": source, "target": target, "weight": 1})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (link(5, 2), "names neuron 5, which does not exist"),
        (link(2, 0), "ends at an input"),
        (link(0, 9), "link 0 -> 9 is listed twice"),
        (link(2, 9), "cycle"),
        (link(9, 9), "cycle through neuron 9"),
        (link(2**70, 2), "links.4.source"),
        (lambda data: data["neurons"].append({"id": 9, "bias": 0}), "neuron 9 is listed twice"),
        (lambda data: data["neurons"].append({"id": 0, "bias": 0}), "is an input"),
        (lambda data: data["neurons"].pop(0), "output neuron 2 is missing"),
        (lambda data: data["neurons"][0].pop("slope"), "outputs need a slope"),
        (lambda data: data["neurons"][1].update(bias=math.nan), "neurons.1.bias.*finite"),
        (lambda data: data["links"][0].update(weight=1e39), "links.0.weight"),
        (lambda data: data["links"][0].update(weight="1"), "links.0.weight"),
        (lambda data: data["links"][0].update(wait=1), "links.0.wait"),
        (lambda data: data["links"].append(3), "links.4: should be an object"),
        (lambda data: data.update(inputs=True), "inputs"),
        (lambda data: data.update(inputs=4096), "may have 4096 neurons"),
        (lambda data: data.update(links=data["links"] * 20000), "at most 65536"),
        (lambda data: data.update(type="ctrnn"), "type"),
        (lambda data: data.pop("links"), "links"),
    ],
)
def test_a_spoilt_file_gives_one_clear_line(spoil, message):
    spoil(data := small())
    with pytest.raises(ValueError, match=message) as caught:
        NeatGenome.from_json(data)
    assert "\n" not in str(caught.value)
