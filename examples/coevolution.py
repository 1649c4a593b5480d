"""A drone and a ground robot learn to collect items together. After Gomes et al. (2015).

Each robot has its own population: NEAT for the drone, and a CTRNN for the ground robot. An
individual plays with the other population's best, and with a random member of it.

    python examples/coevolution.py [--tiny]
"""

import argparse

import gymnasium

import evolution

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tiny", action="store_true", help="only check that it runs")
tiny = parser.parse_args().tiny

result = evolution.run(
    {
        "task": {"id": "AerialGroundCollection-v0", "variant": "fix-tog"},
        "populations": {
            "aerial": {"algorithm": "neat", "population": 10 if tiny else 150},
            "ground": {"algorithm": "elitist", "population": 10 if tiny else 100, "hidden": 3},
        },
        "collaborators": {"best": True, "random": 1},
        "generations": 3 if tiny else 200,
        "samples": 5,
        "selection_trials": 50,
        "test_trials": 2 if tiny else 100,
        "seed": 1,
    }
)
print(result)

print(f"\n{'generation':>10}{'ground':>8}{'aerial':>8}{'species':>9}")
for row in result.log[::20]:
    print("{generation:10}{ground_mean:8.2f}{aerial_mean:8.2f}{aerial_species:9}".format(**row))

# The champion is an ordinary policy.
env = gymnasium.make("swarm_envs:AerialGroundCollection-v0", variant="fix-tog")
observation, info = env.reset(seed=0)
result.champion.reset()
terminated = truncated = False
while not (terminated or truncated):
    observation, reward, terminated, truncated, info = env.step(result.champion(observation))
print(f"\nIn one Gymnasium episode, the team collected {info['items_collected']} of 6 items.")
