"""Runs NEAT genomes inside the compiled rollout."""

from typing import Any, Self

from evolution.networks.neat_genome import NeatGenome
from swarm_envs.engine.handles import Handle
from swarm_envs.engine.maths import tanh
from swarm_envs.policy import Kernels


def _think(me: Handle, world: Handle) -> None:
    """Interpret `NeatGenome.structure`. Memory holds this step's values, then the last step's."""
    structure = me.structure
    inputs, outputs, count = structure[0], structure[1], structure[2]
    for i in range(len(me.memory)):
        genes, values, observation = me.genes[i], me.memory[i], me.observations[i]
        for k in range(count):
            values[count + k] = values[k]
        for k in range(inputs):
            values[k] = observation[k]
        word, gene = 3, 0
        for _ in range(count - inputs):
            neuron, links = structure[word], structure[word + 1]
            is_output = neuron < inputs + outputs
            first, total = gene + 1 + is_output, -genes[gene]
            for k in range(links):
                total += genes[first + k] * values[structure[word + 2 + k]]
            if is_output:
                # The output is o = 1/(1 + exp(slope·total)), and the action 2o − 1.
                action = tanh(-0.5 * genes[gene + 1] * total)
                values[neuron], me.actions[i][neuron - inputs] = 0.5 + 0.5 * action, action
            else:
                values[neuron] = tanh(total)
            word, gene = word + 2 + links, first + links


class NeatNetwork:
    """A NEAT genome as a controller."""

    kernels = Kernels(_think)

    def __init__(self, genome: NeatGenome) -> None:
        self.genome = genome
        self.inputs, self.outputs = genome.inputs, genome.outputs
        self.structure, self.genes = genome.structure, genome.genes
        self.memory = 2 * int(self.structure[2])

    def to_json(self) -> dict[str, Any]:
        """Its entry in a controller file."""
        return self.genome.to_json()

    @classmethod
    def from_json(cls, data: object) -> Self:
        """The network of an entry in a controller file, or a ValueError that names the fault."""
        return cls(NeatGenome.from_json(data))
