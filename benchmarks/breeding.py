"""Time the serial work between two evaluations: breeding, speciating and novelty.

Run ``python benchmarks/breeding.py``. The comparison needs ``pip install neat-python``.
"""

import random
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any, Literal

import numpy as np

from evolution.algorithms import Algorithm, Elitist, Neat, NeatOptions
from evolution.individuals import assign_fitness
from evolution.operators.novelty import Novelty, NoveltyOptions

SIZE, INPUTS, OUTPUTS, HIDDEN = 150, 15, 4, 10

# Our defaults, as nearly as neat-python can state them. Its distances are larger than ours, and
# our first threshold would burden it with a hundred species.
NEAT_PYTHON = f"""
[NEAT]
fitness_criterion = max
fitness_threshold = 2
pop_size = {SIZE}
reset_on_extinction = False
no_fitness_termination = True
[DefaultGenome]
num_inputs = {INPUTS}
num_outputs = {OUTPUTS}
num_hidden = 0
feed_forward = False
initial_connection = full_direct
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.4
conn_add_prob = 0.05
conn_delete_prob = 0
node_add_prob = 0.03
node_delete_prob = 0
single_structural_mutation = False
structural_mutation_surer = default
activation_default = tanh
activation_options = tanh
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
enabled_default = True
enabled_mutate_rate = 0
enabled_rate_to_true_add = 0
enabled_rate_to_false_add = 0
{{attributes}}
[DefaultSpeciesSet]
compatibility_threshold = 4
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 15
species_elitism = 1
[DefaultReproduction]
elitism = 1
survival_threshold = 0.2
min_species_size = 1
"""
ATTRIBUTE = """
{0}_init_mean = 0
{0}_init_stdev = 0.5
{0}_init_type = uniform
{0}_min_value = -30
{0}_max_value = 30
{0}_replace_rate = 0
{0}_mutate_rate = {1}
{0}_mutate_power = {2}
"""


def _median_ms(
    work: Callable[[], object], repeats: int, prepare: Callable[[], object] = lambda: None
) -> float:
    """The median time of `work`, after as many calls again to let populations settle."""
    seconds = []
    for _ in range(2 * repeats):
        prepare()
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return 1000 * median(seconds[repeats:])


def _time_breeding(
    algorithm: Algorithm[Any],
    population: list[Any],
    rng: np.random.Generator,
    repeats: int,
    use: Callable[[Any], object] = lambda genome: None,
) -> float:
    def breed() -> None:
        population[:] = algorithm.breed(population, rng)
        for genome in population:
            use(genome)

    return _median_ms(
        breed, repeats, lambda: assign_fitness(population, rng.random(len(population)))
    )


def time_neat(repeats: int) -> float:
    """Speciate, breed, and make the arrays that the compiled kernel takes."""
    rng = np.random.default_rng(0)
    neat = Neat(size=SIZE, inputs=INPUTS, outputs=OUTPUTS)
    population = neat.populate(rng)
    for genome in population:
        for _ in range(HIDDEN):
            neat.mutation.add_neuron(genome, rng)
    return _time_breeding(neat, population, rng, repeats, lambda one: (one.structure, one.genes))


def time_neat_python(repeats: int) -> float:
    """Speciate and breed, but build no networks."""
    import neat

    ours = NeatOptions()
    attributes = ATTRIBUTE.format("bias", ours.bias_rate, ours.bias_step)
    for name in ("weight", "response"):
        attributes += ATTRIBUTE.format(name, ours.mutation_rate, ours.mutation_step)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "neat.ini"
        path.write_text(NEAT_PYTHON.format(attributes=attributes))
        parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        config = neat.Config(neat.DefaultGenome, *parts, str(path))
    random.seed(0)
    run = neat.Population(config)
    config.genome_config.innovation_tracker = run.reproduction.innovation_tracker
    for genome in run.population.values():
        for _ in range(HIDDEN):
            genome.mutate_add_node(config.genome_config)

    def score() -> None:
        for genome in run.population.values():
            genome.fitness = random.random()
        # It has no target for the number of species, and its time grows with that number.
        excess = len(run.species.species) - ours.target_species
        settings = config.species_set_config
        settings.compatibility_threshold += ours.threshold_step * np.sign(excess)

    def breed() -> None:
        run.generation += 1
        run.population = run.reproduction.reproduce(config, run.species, SIZE, run.generation)
        run.species.speciate(config, run.population, run.generation)

    return _median_ms(breed, repeats, score)


def time_elitist(repeats: int) -> float:
    rng = np.random.default_rng(0)
    elitist = Elitist(size=100, genes=87)
    return _time_breeding(elitist, elitist.populate(rng), rng, repeats)


def time_novelty(repeats: int, method: Literal["blend", "nsga2"]) -> float:
    """Two populations and a full archive, spread evenly over four dimensions."""
    rng = np.random.default_rng(0)
    novelty = Novelty(NoveltyOptions(behaviour=("behaviour",), method=method))
    novelty.archive = rng.random((novelty.options.capacity, 4))
    measures = [{"behaviour": rng.random((SIZE, 4))} for _ in range(2)]
    fitness = list(rng.random((2, SIZE)))
    return _median_ms(lambda: novelty.scores(measures, fitness, rng), repeats)


def timings(repeats: int = 30) -> dict[str, float]:
    """Median milliseconds a generation, by name. "neat-python" is there if it is installed."""
    results = {
        "elitist": time_elitist(repeats),
        "novelty, blend": time_novelty(repeats, "blend"),
        "novelty, nsga2": time_novelty(repeats, "nsga2"),
        "neat": time_neat(repeats),
    }
    if find_spec("neat"):
        results["neat-python"] = time_neat_python(repeats)
    return results


if __name__ == "__main__":
    for name, milliseconds in timings().items():
        print(f"{name:16}{milliseconds:7.2f} ms")
