import copy
import math
import pickle
import random

import numpy as np
import pytest
from deap import tools

from evolution.algorithms import Elitist, ElitistOptions
from evolution.individuals import Individual, assign_fitness
from evolution.randomness import seeded_globals, stream


def scored(algorithm):
    population = algorithm.populate(stream(0))
    assign_fitness(population, np.arange(len(population)))
    return population


def test_the_papers_generation():
    algorithm = Elitist(size=100, genes=87)
    population = scored(algorithm)
    before = copy.deepcopy(population)
    young = algorithm.breed(population, stream(1))

    assert np.std(population) == pytest.approx(2, rel=0.05)
    assert population == before and all(one.fitness.valid for one in population)
    assert young[:5] == population[:94:-1]
    assert not any(one.fitness.valid for one in young)
    changes = np.array(young[5:]) - np.tile(young[:5], (19, 1))
    assert np.mean(changes != 0) == pytest.approx(0.1, abs=0.015)
    assert np.std(changes[changes != 0]) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize(("size", "elites"), [(2, 1), (9, 1), (29, 1), (30, 2), (50, 3), (101, 5)])
def test_any_size_keeps_five_percent(size, elites):
    algorithm = Elitist(size=size, genes=3, options=ElitistOptions(crossover_rate=0.5))
    assert algorithm.elites == elites
    assert len(algorithm.breed(scored(algorithm), stream(1))) == size


@pytest.mark.parametrize("stock", [False, True])
def test_genes_stay_bounded_whichever_operators_made_them(stock):
    options = ElitistOptions(bound=1, mutation_sigma=5, mutation_rate=1, crossover_rate=int(stock))
    algorithm = Elitist(size=40, genes=6, options=options)
    if stock:
        algorithm.toolbox.register("select", tools.selTournament, tournsize=3)
        algorithm.toolbox.register("mate", tools.cxBlend, alpha=2)
        algorithm.toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=5, indpb=1)
    population = scored(algorithm)
    young = algorithm.breed(population, stream(1))
    assert np.abs(young[2:]).max() == 1
    assert young == algorithm.breed(population, stream(1)) != algorithm.breed(population, stream(2))


def test_crossover_mixes_two_different_parents():
    options = ElitistOptions(elites=2, mutation_rate=0, crossover_rate=1)
    algorithm = Elitist(size=10, genes=40, options=options)
    first, second, *children = np.array(algorithm.breed(scored(algorithm), stream(1)))
    for child in children:
        assert ((child == first) | (child == second)).all() and 0 < (child == first).sum() < 40


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Elitist(size=1, genes=3), "size must be a whole number of at least 2"),
        (lambda: Elitist(size=5, genes=2.5), "genes must be a whole number"),
        (lambda: Elitist(size=5, genes=3, options=ElitistOptions(elites=5)), "no room"),
        (lambda: ElitistOptions(mutation_rate=2), "mutation_rate"),
        (lambda: ElitistOptions(bound=math.inf), "finite"),
        (lambda: ElitistOptions(elite=2), "elite"),
        (lambda: Elitist(size=2, genes=1).breed([Individual([0])] * 2, stream(0)), "evaluate"),
        (lambda: assign_fitness([Individual()], [math.nan]), "NaN"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_keeps_its_fitness_and_shares_nothing(clone):
    one = Individual([1.0, 2.0])
    one.fitness.values, one.history = (3,), ["born"]
    twin = clone(one)
    assert (twin, twin.fitness.values, twin.history) == (one, (3,), ["born"])
    twin[0] = 9
    twin.history.clear()
    del twin.fitness.values
    assert (one, one.fitness.values, one.history) == ([1, 2], (3,), ["born"])


def test_streams_depend_on_every_part_of_their_position():
    places = [(0,), (1,), (0, 0), (0, "0"), (0, 1, 2), (0, 2, 1), (0, 12), (0, "a", "b"), (0, "ab")]
    assert len({stream(*place).random() for place in places}) == len(places)
    assert stream(np.int64(3), np.int32(1)).random() == stream(3, 1).random()


def test_global_generators_are_seeded_and_put_back_even_after_an_error():
    def draw():
        return random.random(), np.random.normal()  # noqa: NPY002

    with seeded_globals(stream(0)):
        expected = draw(), draw()
    with seeded_globals(stream(0)):
        first = draw()
        with pytest.raises(KeyError), seeded_globals(stream(1)):
            assert draw() not in expected
            raise KeyError
        assert (first, draw()) == expected
