"""Does evolving with noise make a swarm robust? After Romano et al. (2015).

Evolves aggregation without noise (NF), with sensor noise (SN) and with Genome Variations (GV),
then tests each champion under all three. One run a treatment illustrates; it proves nothing.

    python examples/genome_variations.py [--tiny]
"""

import argparse

import evolution

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tiny", action="store_true", help="only check that it runs")
if parser.parse_args().tiny:
    budget, trials = {"generations": 2, "population": 8, "samples": 2, "test_trials": 1}, 4
else:  # the paper has 400 generations and 30 samples
    budget, trials = {"generations": 60, "population": 100, "samples": 6, "test_trials": 20}, 200

conditions = {
    "NF": {},
    "SN": {"task": {"sensor_noise": 0.1}},
    "GV-25": {"gv": {"fraction": 0.25, "magnitude": 0.25}},
}

champions = {
    name: evolution.run("aggregation-nf", seed=1, **budget, **condition).champion
    for name, condition in conditions.items()
}

# `evaluate` gives every champion the same trials, and adds only the noise that it is asked for.
print(f"{'evolved in':12}" + "".join(f"{'in ' + name:>10}" for name in conditions))
for name, champion in champions.items():
    tests = [
        evolution.evaluate(champion, trials=trials, physics="compiled", **condition)
        for condition in conditions.values()
    ]
    print(f"{name:12}" + "".join(f"{test.mean:10.1f}" for test in tests))
