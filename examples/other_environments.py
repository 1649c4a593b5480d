"""Evolution through the standard APIs alone: CartPole, mpe2's speaker-listener, and ours.

Needs `pip install mpe2`.
"""

import argparse
from functools import partial

from mpe2 import simple_speaker_listener_v4

import evolution
from evolution.algorithms import Neat
from swarm_envs import aggregation_v0

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--generations", type=int, default=20)
parser.add_argument("--population", type=int, default=40)
parser.add_argument("--samples", type=int, default=4)
parser.add_argument("--test-trials", type=int, default=30)
budget = vars(parser.parse_args()) | {"progress": True}

# Gymnasium, with Discrete actions and a noisy view of the pole.
print("CartPole:", evolution.evolve("CartPole-v1", Neat, sensor_noise=0.01, **budget))

# PettingZoo. The agents' names differ, so each gets a population, and the two coevolve.
# An episode is only 25 steps, which suits NEAT's direct links better than a CTRNN's slow neurons.
pair = partial(simple_speaker_listener_v4.parallel_env, continuous_actions=True)
print("Speaker-listener:", evolution.evolve(pair, Neat, **budget))

# Ours on pymunk, with Box actions. All robots share a genome, each with a variation of it.
swarm = partial(aggregation_v0.parallel_env, n_robots=5, arena_size=1.5, max_cycles=150)
print("Aggregation:", evolution.evolve(swarm, gv={"fraction": 0.25, "magnitude": 0.25}, **budget))
