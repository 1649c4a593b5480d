"""Makes a pretrained controller from the best champion of a run, a study or one of its groups.

python -m benchmarks.pretrained NAME DIR [GROUP]
"""

import sys
from pathlib import Path

import evolution
import evolution.pretrained

TRIALS = 200
CHOOSING_SEED = 1  # the recorded test has other trials, so choosing does not flatter it


def main(name: str, folder: str, group: str | None = None) -> None:
    runs = evolution.read_study(folder).runs
    champions = [run.champion for run in runs if run.finished and group in (None, run.group.name)]

    def merit(champion: evolution.Controller) -> float:
        return evolution.evaluate(champion, trials=400, seed=CHOOSING_SEED, physics="compiled").mean

    best = max(champions, key=merit)
    scores = evolution.evaluate(best, trials=TRIALS)
    test = {"pymunk": scores.mean, "standard_error": scores.standard_error}
    best.provenance |= {"best_of": len(champions), "test": {"trials": TRIALS, "seed": 0, **test}}
    best.save(Path(evolution.pretrained.__file__).with_name(f"{name}.json"))
    print(name, scores.headline())


if __name__ == "__main__":
    main(*sys.argv[1:])
