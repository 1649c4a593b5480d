"""How much more does novelty search explore than fitness alone? After Gomes et al. (2015).

The drone and the ground robot start out of each other's sight. One run selects on items alone, and
the other also on doing something new. One run each illustrates; it proves nothing.

    python examples/novelty.py [--tiny] [--plot FILE.png]
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

import evolution

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tiny", action="store_true", help="only check that it runs")
parser.add_argument("--plot", default="novelty.png", help="where to draw the behaviours")
arguments = parser.parse_args()
tiny = {"generations": 3, "population": 10, "test_trials": 2}
budget = tiny if arguments.tiny else {"generations": 200}

behaviour = ["items", "within_range", "separation", "item_distance"]
treatments = {"fitness": None, "novelty": {"behaviour": behaviour, "weight": 0.5}}

figure = Figure(figsize=(9, 4), layout="constrained")
panels = figure.subplots(1, 2, sharex=True, sharey=True)
for axes, (name, novelty) in zip(panels, treatments.items(), strict=True):
    result = evolution.run(
        "collection-base", task={"variant": "fix-sep"}, novelty=novelty, seed=1, **budget
    )

    # A run keeps a random sample of each generation's behaviours.
    sample = result.behaviours
    exploration = pdist(np.transpose(sample.select(*behaviour))).mean()
    print(f"{name}: {result.score:.2f} items on pymunk, exploration {exploration:.2f}")

    x, y, items = sample.select("separation", "within_range", "fitness")
    dots = axes.scatter(x, y, c=items, s=8, vmin=0, vmax=6)
    axes.set(title=name, xlabel="mean separation / 7.5 m", ylabel="share of time within range")

figure.colorbar(dots, ax=panels, label="items collected")
figure.savefig(arguments.plot)
print(f"Drew {arguments.plot}")
