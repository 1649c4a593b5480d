"""The continuous-time recurrent neural network of Romano et al. (2015), as JBotEvolver has it.

    y ← y + (0.2/τ)·(−y + W·x + R·σ(y + b))        τ = 10^(−1 + 2.5·(g + 10)/20)
    o ← σ(o + V·σ(y + b) + c)                      with the new y; the action is 2o − 1

The genes are W, R, b, g, V and c in that order, with one row for each target neuron.
"""

import functools
import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, StrictFloat

from swarm_envs.engine.handles import Handle, registers
from swarm_envs.engine.maths import clip, exp2, logistic
from swarm_envs.options import Options
from swarm_envs.policy import Kernels

MAX_NEURONS = 512
"""In each layer."""
_LOG2_10 = math.log2(10)


def gene_count(inputs: int, hidden: int, outputs: int) -> int:
    """The length of a genome: 87 for the paper's 8-5-2."""
    return hidden * (inputs + hidden + 2) + outputs * (hidden + 1)


@functools.cache
def _kernels(inputs: int, hidden: int, outputs: int) -> Kernels:
    r = hidden * inputs
    b = r + hidden * hidden
    g = b + hidden
    v = g + hidden
    c = v + outputs * hidden
    # A robot's memory is y, then σ(y + b), then o.
    firing, o = hidden, 2 * hidden

    def begin(me: Handle, world: Handle) -> None:
        # Each time gene becomes 0.2/τ. Below −10, where GV can take it, the update diverges.
        for genes in me.genomes:
            for j in range(hidden):
                log_tau = -1.0 + 0.125 * (clip(genes[g + j], -10.0, 10.0) + 10.0)
                genes[g + j] = 0.2 * exp2(log_tau * -_LOG2_10)
        for i in range(len(me.memory)):
            for j in range(hidden):
                me.memory[i][firing + j] = logistic(me.genes[i][b + j])

    def think(me: Handle, world: Handle) -> None:
        # Each layer is finished for all robots before the next, so that their work overlaps.
        all_genes, memories, sums = me.genes, me.memory, registers(hidden)
        for i in range(len(memories)):
            genes, memory, x = all_genes[i], memories[i], me.observations[i]
            for j in range(hidden):
                total = -memory[j]
                for k in range(inputs):
                    total += genes[j * inputs + k] * x[k]
                for k in range(hidden):
                    total += genes[r + j * hidden + k] * memory[firing + k]
                sums[j] = memory[j] + genes[g + j] * total
            for j in range(hidden):
                memory[j] = sums[j]
        for i in range(len(memories)):
            genes, memory = all_genes[i], memories[i]
            for j in range(hidden):
                memory[firing + j] = logistic(memory[j] + genes[b + j])
        for i in range(len(memories)):
            genes, memory, action = all_genes[i], memories[i], me.actions[i]
            for j in range(outputs):
                total = memory[o + j] + genes[c + j]
                for k in range(hidden):
                    total += genes[v + j * hidden + k] * memory[firing + k]
                output = logistic(total)
                memory[o + j], action[j] = output, 2.0 * output - 1.0

    return Kernels(think, begin)


class _File(Options):
    type: Literal["ctrnn"]
    inputs: int = Field(ge=1, le=MAX_NEURONS)
    hidden: int = Field(ge=1, le=MAX_NEURONS)
    outputs: int = Field(ge=1, le=MAX_NEURONS)
    genome: list[StrictFloat]


class Ctrnn:
    """A genome together with the sizes that give it a meaning."""

    structure = np.zeros(0, np.int32)

    def __init__(self, genome: ArrayLike, *, inputs: int = 8, hidden: int = 5, outputs: int = 2):
        if not all(1 <= size <= MAX_NEURONS for size in (inputs, hidden, outputs)):
            raise ValueError(f"each layer of a CTRNN has from 1 to {MAX_NEURONS} neurons")
        self.inputs, self.hidden, self.outputs = inputs, hidden, outputs
        self.genes = np.array(genome, float)
        needed = gene_count(inputs, hidden, outputs)
        if self.genes.shape != (needed,):
            given = self.genes.size if self.genes.ndim == 1 else f"shape {self.genes.shape}"
            raise ValueError(f"a {inputs}-{hidden}-{outputs} CTRNN has {needed} genes, not {given}")
        self.memory = 2 * hidden + outputs

    @property
    def kernels(self) -> Kernels:
        return _kernels(self.inputs, self.hidden, self.outputs)

    def to_json(self) -> dict[str, Any]:
        """Its entry in a controller file."""
        sizes = {"inputs": self.inputs, "hidden": self.hidden, "outputs": self.outputs}
        return {"type": "ctrnn", **sizes, "genome": self.genes.tolist()}

    @classmethod
    def from_json(cls, data: object) -> Self:
        """The network of an entry in a controller file, or a ValueError that names the fault."""
        file = _File.create(data)
        return cls(file.genome, inputs=file.inputs, hidden=file.hidden, outputs=file.outputs)
