import pickle

import numpy as np
import pytest
from deap import algorithms, base, creator, tools
from deap.tools.emo import assignCrowdingDist
from hypothesis import given, settings
from hypothesis import strategies as st

from evolution.individuals import Individual, read_fitness
from evolution.operators.novelty import (
    Novelty,
    NoveltyOptions,
    Pareto,
    crowding_distances,
    pareto_ranks,
    pareto_scores,
)
from evolution.randomness import seeded_globals, stream

examples = settings(max_examples=40, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


def make(**options):
    return Novelty(NoveltyOptions(behaviour=["x"], **options))


def for_deap(objectives):
    fitness = type("Objectives", (base.Fitness,), {"weights": (1.0,) * objectives.shape[1]})
    population = [Individual([index]) for index in range(len(objectives))]
    for one, row in zip(population, objectives.tolist(), strict=True):
        one.fitness = fitness(row)
    return population


@examples
@given(seeds, st.integers(1, 40), st.integers(0, 80), st.integers(1, 20))
def test_novelty_equals_brute_force(seed, size, archived, neighbours):
    points = stream(seed).random((size + archived, 3)).round(1 if seed % 2 else 0)
    novelty = make(neighbours=neighbours)
    novelty.archive = points[size:]
    expected = []
    for index in range(size):
        distances = np.linalg.norm(np.delete(points, index, axis=0) - points[index], axis=1)
        expected.append(np.mean(sorted(distances)[:neighbours] or [0]))
    assert novelty.novelty(points[:size]) == pytest.approx(expected)


def test_the_blend_scales_each_part_within_its_population():
    measures = [{"x": np.array([0.0, 1, 3, 7])}, {"x": np.array([7.0, 7])}]
    fitness = [np.array([30.0, 20, 10, 10]), np.array([5.0, 5])]
    varied, constant = make(neighbours=1).scores(measures, fitness, stream(0))
    assert varied == pytest.approx([0.5, 0.25, 1 / 6, 0.5])
    assert list(constant) == [0, 0]


def test_populations_share_an_archive_that_fills_and_then_turns_over():
    novelty, sizes = make(capacity=10), []
    for generation in range(30):
        measures = [{"x": np.tile([generation, side], (5, 1))} for side in (0.0, 1.0)]
        novelty.scores(measures, [np.zeros(5)] * 2, stream(generation))
        sizes.append(len(novelty.archive))
    assert sizes == [4, 8] + [10] * 28
    assert set(novelty.archive[:, 1]) == {0, 1}
    assert novelty.archive[:, 0].min() > 5 and novelty.archive[:, 0].max() == 29


@examples
@given(seeds, st.integers(1, 40), st.integers(1, 4), st.integers(0, 3))
def test_fronts_and_crowding_equal_deaps_even_with_ties(seed, size, columns, decimals):
    objectives = stream(seed).normal(size=(size, columns)).round(decimals)
    ranks = pareto_ranks(objectives)
    crowding = crowding_distances(objectives, ranks)
    for rank, front in enumerate(tools.sortNondominated(for_deap(objectives), size)):
        front.sort()  # DEAP's ties depend on the order of the front
        assignCrowdingDist(front)
        rows = [one[0] for one in front]
        assert rows == list((ranks == rank).nonzero()[0])
        assert crowding[rows] == pytest.approx([one.fitness.crowding_dist for one in front])


@examples
@given(seeds, st.integers(1, 30))
def test_the_top_scores_are_those_that_nsga2_selects(seed, k):
    objectives = stream(seed).random((30, 3))
    scores = pareto_scores(objectives)
    chosen = [one[0] for one in tools.selNSGA2(for_deap(objectives), k)]
    assert sorted(scores[chosen]) == sorted(scores)[-k:]
    assert scores.min() >= 0 and scores.max() < 1


def test_named_objectives_count_with_and_without_novelty():
    population = [Individual() for _ in range(3)]
    results = {"x": [0, 0, 0], "height": [1, 3, 2]}
    Pareto(["x", "height"])(population, results)
    assert list(read_fitness(population).argsort()) == [0, 2, 1]
    make(method="nsga2", objectives=["height"])(population, results | {"fitness": [0, 0, 1]})
    low, *front = read_fitness(population)
    assert low < front[0] == front[1]


@pytest.mark.parametrize("method", ["blend", "nsga2"])
def test_it_leads_a_plain_deap_loop_out_of_a_trap(method):
    def evaluate(point):
        return {"x": point[0], "fitness": 10 if abs(point[0]) > 3 else -abs(point[0])}

    if not hasattr(creator, "NovelPoint"):
        creator.create("NovelFitness", base.Fitness, weights=(1.0,))
        creator.create("NovelPoint", list, fitness=creator.NovelFitness)
    toolbox = base.Toolbox()
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.3, indpb=1)

    def best(weight):
        novelty, found = make(method=method if weight else "blend", weight=weight), []
        population = [creator.NovelPoint([0.0]) for _ in range(30)]
        with seeded_globals(stream(0)):
            for _ in range(40):
                found += (results := list(toolbox.map(evaluate, population)))
                novelty(population, results)
                novelty = pickle.loads(pickle.dumps(novelty))
                parents = tools.selTournament(population, 30, tournsize=3)
                population = algorithms.varAnd(parents, toolbox, 0, 1)
        return max(result["fitness"] for result in found)

    assert (best(0), best(0.7)) == (0, 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NoveltyOptions(behaviour=[]), "behaviour"),
        (lambda: make(objectives=["height"]), "nsga2"),
        (lambda: Pareto("fitness"), "a list of measure names"),
        (lambda: make()([Individual()], {"fitness": [1]}), "unknown measure 'x'"),
        (lambda: make()([Individual()], {"fitness": [1], "x": [np.nan]}), "'x' is NaN"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
