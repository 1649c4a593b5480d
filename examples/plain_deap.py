"""Our operators among DEAP's own, on a problem with no robots: the gains of a thermostat.

Genome Variations stand for the tolerances of its parts, and sensor noise for its thermometer's.
"""

import argparse
import multiprocessing
import random

import numpy as np
from deap import algorithms, base, tools

from evolution.algorithms import Cma, Coevolution, Elitist, MapEvaluator
from evolution.individuals import Individual
from evolution.operators.novelty import Novelty, NoveltyOptions
from evolution.operators.sensor_noise import SensorNoise
from evolution.operators.staging import Stage, Staging
from evolution.operators.variation import GenomeVariations


def heat_room(gains, noise):
    """Bring a cold room to 20 degrees and hold it there, without working the valve too hard."""
    proportional, integral, smoothing, bias = gains
    degrees, estimate, owed, history = 15.0, 0.0, 0.0, []
    for _ in range(40):
        estimate += min(max(smoothing, 0), 1) * (20 - noise([degrees])[0] - estimate)
        owed += 0.1 * estimate
        valve = min(max(proportional * estimate + integral * owed + bias, 0), 1)
        degrees += 2 * valve - 0.1 * (degrees - 10)
        history.append((degrees, valve))
    temperatures, valves = np.transpose(history)
    error, wear = abs(temperatures - 20).mean(), abs(np.diff(valves)).mean()
    return {"comfort": -error, "fitness": -error - 2 * wear, "style": [valves.mean(), wear]}


def heat_room_together(team, noise):
    return heat_room([*team["feedback"], *team["filter"]], noise)


def new_toolbox(evaluate, map_):
    toolbox = base.Toolbox()
    toolbox.register("map", map_)
    toolbox.register("evaluate", evaluate)
    variations = GenomeVariations(fraction=0.5, magnitude=0.1, samples=3)
    toolbox.decorate("evaluate", SensorNoise(0.2), variations)
    return toolbox, variations


def own_loop(generations, map_):
    """First comfort alone; then fitness, blended with novelty."""
    toolbox, variations = new_toolbox(heat_room, map_)
    toolbox.register("mate", tools.cxBlend, alpha=0.3)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.2, indpb=0.5)
    staging = Staging([Stage(measure="comfort", threshold=-1.0), Stage()])
    novelty = Novelty(NoveltyOptions(behaviour=["style"], weight=0.2))

    random.seed(0)
    population = [Individual(random.gauss(0, 1) for _ in range(4)) for _ in range(30)]
    for variations.generation in range(generations):
        results = list(toolbox.map(toolbox.evaluate, population))
        if staging.stage.measure == "comfort":
            staging(population, results)
        else:
            novelty(population, results)
        parents = tools.selTournament(population, len(population), tournsize=3)
        population = algorithms.varAnd(parents, toolbox, cxpb=0.5, mutpb=0.5)
    return max(result["fitness"] for result in results)


def coevolve(generations, map_):
    """Two populations with two genes each, and an algorithm each."""
    toolbox, _ = new_toolbox(heat_room_together, map_)
    feedback = Elitist(size=20, genes=2)
    feedback.toolbox.register("select", tools.selTournament, tournsize=4)
    populations = {"feedback": feedback, "filter": Cma(size=10, genes=2)}
    run = Coevolution(populations, MapEvaluator(toolbox.evaluate, toolbox), seed=0)
    return [run.step() for _ in range(generations)][-1].best


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--generations", type=int, default=30)
    generations = parser.parse_args().generations
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        print(f"Own loop: {own_loop(generations, pool.map):.3f}")
        print(f"Coevolution: {coevolve(generations, pool.map):.3f}")
