import pickle
import random

import pytest
from deap import algorithms, base, creator, tools

from evolution.operators.staging import Stage, Staging
from evolution.randomness import seeded_globals, stream


def test_a_stage_ends_exactly_at_its_share_and_only_one_a_generation():
    staging = Staging([Stage(threshold=0.9), Stage(threshold=0.7), Stage()])
    assert not staging.advance([0.9] * 59 + [0.89] * 241)
    assert staging.advance([0.9] * 60 + [0] * 240) and staging.index == 1
    assert staging.advance([1]) and not staging.advance([1]) and staging.index == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Staging([]), "at least one stage"),
        (lambda: Staging([Stage(), Stage()]), "needs a threshold"),
        (lambda: Staging([Stage(threshold=1)]), "last stage"),
        (lambda: Stage(share=0), "share"),
        (lambda: Stage(threshold=float("nan")), "finite"),
        (lambda: Staging([Stage()]).restore({"index": 1}), "saved stage"),
    ],
)
def test_impossible_stages_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_it_leads_a_plain_deap_loop_to_a_needle():
    def evaluate(bits):
        return {"half": sum(bits[:15]), "fitness": sum(bits) * all(bits[:15])}

    creator.create("StagedFitness", base.Fitness, weights=(1.0,))
    creator.create("StagedBits", list, fitness=creator.StagedFitness)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
    staging = Staging([Stage(measure="half", threshold=15), Stage()])
    with seeded_globals(stream(0)):
        population = [creator.StagedBits(random.choices([0, 1], k=24)) for _ in range(40)]
        for _ in range(40):
            staging(population, toolbox.map(evaluate, population))
            staging = pickle.loads(pickle.dumps(staging))
            parents = tools.selTournament(population, 40, tournsize=3)
            population = algorithms.varAnd(parents, toolbox, 0.5, 0.3)
    assert staging.index == 1 and max(map(sum, population)) == 24
