"""MAP-Elites from pyribs on aggregation: the best swarm for each way of ending up in the arena.

Needs `pip install "swarm-evo[qd]"`.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler
from ribs.visualize import grid_archive_heatmap
from tqdm import trange

import evolution

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--generations", type=int, default=100)
parser.add_argument("--population", type=int, default=64)
parser.add_argument("--test-trials", type=int, default=30)
parser.add_argument("--out", default="map_elites.png")
args = parser.parse_args()

task = {"id": "SwarmAggregation-v0", "arena_size": 4}
score = evolution.GenomeScorer(task, behaviour=["off_centre", "spread"])
archive = GridArchive(solution_dim=score.genes, dims=(20, 20), ranges=[(0, 1), (0, 1)], seed=0)
emitter = IsoLineEmitter(
    archive,
    initial_solutions=np.random.default_rng(0).normal(0, 2, (args.population, score.genes)),
    iso_sigma=0.3,
    batch_size=args.population,
    seed=1,
)
scheduler = Scheduler(archive, [emitter])
for generation in trange(args.generations, desc="Generation"):
    scheduler.tell(*score(scheduler.ask(), samples=4, generation=generation))

figure, axes = plt.subplots(figsize=(6.5, 5), layout="constrained")
grid_archive_heatmap(archive, axes, cmap="viridis", vmin=0, cbar_kwargs={"label": "Best fitness"})
axes.set(xlabel="Final distance from the centre (1 is the wall)", ylabel="Final spread")
figure.savefig(args.out, dpi=150)

# An archive keeps lucky scores, so judge its best on fresh trials.
champion = score.controller(archive.best_elite["solution"])
print(f"{len(archive)} cells filled, the best with {archive.stats.obj_max:.1f}; see {args.out}")
print(evolution.evaluate(champion, trials=args.test_trials))
