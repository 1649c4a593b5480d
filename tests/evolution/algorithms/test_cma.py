import numpy as np
import pytest

from evolution.algorithms import Cma, CmaOptions
from evolution.individuals import assign_fitness
from evolution.randomness import stream


def evolve(algorithm, score, generations):
    population = algorithm.populate(stream(0))
    for generation in range(generations):
        yield np.array(population)
        assign_fitness(population, score(np.array(population)))
        population = algorithm.breed(population, stream(0, generation))


def test_it_finds_an_optimum_on_the_bounds_without_leaving_them():
    target = np.array([0.3, -0.7, 5, -5])
    algorithm = Cma(size=16, genes=4, options=CmaOptions(sigma=0.5, bound=1))
    history = np.array(list(evolve(algorithm, lambda x: -((x - target) ** 2).sum(axis=1), 70)))
    assert np.abs(history).max() <= 1
    assert np.abs(history[-1] - target.clip(-1, 1)).max() < 1e-4


@pytest.mark.parametrize("size", [2, 12])
@pytest.mark.parametrize("score", [lambda x: 0 * x[:, 0], lambda x: -abs(x[:, 0] - x[:, 1] - 1)])
def test_flat_ground_and_long_convergence_leave_genes_finite(size, score):
    history = np.array(list(evolve(Cma(size=size, genes=2), score, 500)))
    assert np.abs(history).max() <= 10


def test_a_reordered_population_is_refused():
    algorithm = Cma(size=4, genes=2)
    population = algorithm.populate(stream(0))
    assign_fitness(population, range(4))
    with pytest.raises(ValueError, match="unchanged and in order"):
        algorithm.breed(population[::-1], stream(1))
