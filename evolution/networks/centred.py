"""Coordinates for a CTRNN in which every direction matters about as much as any other.

A CTRNN's neurons rest at 1/2, so a change of any weight also shifts a bias, and a search that
takes steps of one size crawls. These coordinates describe the same networks by h = 2σ(y + b) − 1,
which rests at 0. Once y has settled,

    h = tanh(W·gain·(x − centre) + R·h + b)        action = tanh(action/4 + V·h + c)

At the origin the neurons' time constants run from the shortest to nearly the longest, so that slow
ones are there to serve as clocks.
"""

from collections.abc import Callable, Iterable

import numpy as np
from pydantic import Field

from evolution.networks.ctrnn import Ctrnn, gene_count, layers
from swarm_envs.options import Options

_TIME_GENES = -9.6, 7.8
_TIME_SCALE = 6.0


class Centring(Options):
    input_gain: float = Field(1.0, gt=0, le=1e3, description="Scales the weights of the inputs")
    input_centre: tuple[float, ...] = Field(
        (), description="What each input usually reads; 0 for those left out"
    )

    def decoder(self, inputs: int, hidden: int, outputs: int) -> Callable[[Iterable[float]], Ctrnn]:
        """What gives the network at a point, which has a coordinate for each gene."""
        if (given := len(self.input_centre)) > inputs:
            raise ValueError(f"input_centre has {given} values for {inputs} inputs")
        shape = {"inputs": inputs, "hidden": hidden, "outputs": outputs}
        count = gene_count(**shape)
        w, r, b, g, v, c = layers(np.arange(count), **shape)
        scale, offset, share, bias = (
            np.full(count, 2.0),
            *np.zeros((2, count)),
            np.zeros(count, int),
        )
        scale[w], scale[r], scale[g], scale[v] = 2 * self.input_gain, 4, _TIME_SCALE, 4
        offset[g], offset[c] = np.linspace(*_TIME_GENES, hidden), -0.5
        # Each weight takes from its neuron's bias what it adds while its source is at rest.
        share[w[:, :given]], share[r], share[v] = self.input_centre, 0.5, 0.5
        bias[w], bias[r], bias[v] = b[:, None], b[:, None], c[:, None]

        def decode(point: Iterable[float]) -> Ctrnn:
            genes = scale * np.fromiter(point, float, count)
            return Ctrnn(genes - np.bincount(bias, share * genes, count) + offset, **shape)

        return decode
