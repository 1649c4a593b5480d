"""Random numbers that depend on a run's seed and their place in the run, and on nothing else."""

import hashlib
import operator
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def stream(seed: int, *position: int | str) -> np.random.Generator:
    """The generator for one place in a run, such as ``stream(seed, "breed", "ground", 12)``.

    Each place starts afresh, so a checkpoint needs no generator state, and drawing more numbers
    in one place moves none in another.
    """
    parts = [str(part) if isinstance(part, str) else operator.index(part) for part in position]
    digest = hashlib.blake2b(ascii([operator.index(seed), *parts]).encode(), digest_size=16)
    return np.random.default_rng(int.from_bytes(digest.digest(), "little"))


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seed the global generators that DEAP's operators use, and put them back afterwards."""
    python_state = random.getstate()
    numpy_state = np.random.get_state(legacy=False)  # noqa: NPY002
    random.seed(int(rng.integers(2**63)))
    np.random.seed(rng.integers(2**32, size=2))  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def from_globals() -> np.random.Generator:
    """A generator that obeys ``random.seed``, for an operator that is called the DEAP way."""
    return np.random.default_rng(random.getrandbits(128))
