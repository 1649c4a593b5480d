"""Slow, obvious NEAT networks to check the fast ones against, and random genomes to do it with."""

import math

import numpy as np


def _output(total, bias, slope):
    return 1 / (1 + math.exp(min(700, slope * (total - bias))))


class NaiveNeat:
    """Runs a genome's JSON form by recursion. Call it once a step; outputs lie in [0, 1]."""

    def __init__(self, data):
        self.data = data
        self.neurons = {neuron["id"]: neuron for neuron in data["neurons"]}
        self.previous = {}

    def __call__(self, inputs):
        now = {index: float(value) for index, value in enumerate(inputs)}

        def value(target):
            if target not in now:
                total = 0.0
                for link in self.data["links"]:
                    if link["target"] == target and link["enabled"]:
                        source = link["source"]
                        signal = (
                            self.previous.get(source, 0) if link["recurrent"] else value(source)
                        )
                        total += link["weight"] * signal
                neuron = self.neurons[target]
                if "slope" in neuron:
                    now[target] = _output(total, neuron["bias"], neuron["slope"])
                else:
                    now[target] = math.tanh(total - neuron["bias"])
            return now[target]

        for neuron in self.neurons:
            value(neuron)
        self.previous = now
        return [now[self.data["inputs"] + index] for index in range(self.data["outputs"])]


def run_arrays(structure, genes, sequence):
    """The outputs at each step of `sequence`, from a genome's `structure` and `genes`."""
    (inputs, outputs, count, length, *words), genes = structure.tolist(), genes.tolist()
    previous, results = [0.0] * count, []
    for observation in sequence:
        remembered = [v if k in words[length:] else math.nan for k, v in enumerate(previous)]
        values = [*observation, *[math.nan] * (count - inputs), *remembered]
        program, total = zip(words[:length], genes, strict=True), 0.0
        for word, gene in program:
            if word >= 0:
                total += gene * values[word]
            elif ~word < inputs + outputs:
                values[~word], total = _output(total, gene, next(program)[1]), 0.0
            else:
                values[~word], total = math.tanh(total - gene), 0.0
        previous = values[:count]
        results.append(values[inputs : inputs + outputs])
    return results


def random_network(seed, inputs=3, outputs=2, hidden=5, density=0.3):
    """The JSON form of a random genome, for `NeatGenome.from_json` and `NaiveNeat`.

    It has cycles, self links, disabled links, recurrent links from inputs, forward links from
    outputs, gaps between ids and shuffled lists.
    """
    rng = np.random.default_rng(seed)
    first_hidden = inputs + outputs
    hidden_ids = first_hidden + rng.choice(10 * hidden + 1, hidden, replace=False)
    order = rng.permutation([*range(inputs, first_hidden), *hidden_ids]).tolist()
    neurons = [
        {"id": neuron, "bias": rng.uniform(-1, 1)}
        | ({"slope": rng.uniform(-2, 2)} if neuron < first_hidden else {})
        for neuron in rng.permutation(order).tolist()
    ]
    links = [
        {
            "source": source,
            "target": target,
            "recurrent": recurrent,
            "weight": rng.uniform(-1.5, 1.5),
            "enabled": bool(rng.random() < 0.85),
        }
        for place, target in enumerate(order)
        for recurrent in (False, True)
        for source in [*range(inputs), *(order if recurrent else order[:place])]
        if rng.random() < (density / 2 if recurrent else density)
    ]
    links = [links[index] for index in rng.permutation(len(links))]
    sizes = {"inputs": inputs, "outputs": outputs}
    return {"type": "neat", **sizes, "neurons": neurons, "links": links}
