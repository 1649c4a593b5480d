"""Reading a run folder, finished or not, while its run may still be going."""

import functools
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from evolution.evaluation.conditions import Conditions
from evolution.evaluation.controller import Controller
from evolution.evaluation.scores import TEST_SEED, Scores
from evolution.experiments.checkpoint import read_checkpoint
from evolution.experiments.config import Config
from evolution.experiments.experiment import champion_of
from evolution.files import StrPath, blaming
from evolution.individuals import State, as_measures
from evolution.settings import merged

CHECKPOINT = "checkpoint.zip"

Columns = dict[str, np.ndarray]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put down to the checkpoint at `path` whatever is amiss with its contents."""
    with blaming(path):
        try:
            yield
        except (AttributeError, LookupError, TypeError):
            raise ValueError("it is damaged") from None


def final_tests(state: State, config: Config) -> dict[str, Scores]:
    """The champion's scores by physics, if a state has those that end a configuration's run."""
    tests, trials = state.get("tests", {}), config.test_trials
    if state["evolution"]["generation"] != config.generations:
        return {}
    return {
        physics: Scores(
            as_measures(measures, trials),
            Conditions.of_test(config.task.table(), physics, {}),
            TEST_SEED,
        )
        for physics, measures in tests.items()
        if len(measures["fitness"]) == trials
    }


class SavedRun:
    """What a folder's checkpoint holds. Its CSV files are not read, as spreadsheets rewrite them.

    Attributes:
        generation: How many generations are done.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        with reading(self.path / CHECKPOINT):
            self.checkpoint = read_checkpoint(self.path / CHECKPOINT)
            self._state = self.checkpoint["state"]
            self.generation = int(self._state["evolution"]["generation"])

    def config(self) -> Config:
        """Its settings, with as many generations as are done."""
        with reading(self.path / CHECKPOINT):
            own = {"generations": self.generation}
            for measures in self._state.get("tests", {}).values():
                own["test_trials"] = len(measures["fitness"])
            return Config.create(merged(self.checkpoint["config"], own))

    def scores(self, config: Config) -> dict[str, Scores]:
        """The final test by physics, and nothing unless the run has got as far as `config` asks."""
        with reading(self.path / CHECKPOINT):
            return final_tests(self._state, config)

    @functools.cached_property
    def champion(self) -> Controller:
        with reading(self.path / CHECKPOINT):
            return champion_of(self.config(), self._state["best"])

    def table(self, name: str) -> Columns:
        """The numeric columns of "log" or "behaviours", with NaN for an empty cell."""
        with reading(self.path / CHECKPOINT):
            header, _, rows = self._state[name].decode().partition("\n")
            names = {k: one for k, one in enumerate(header.split(",")) if one != "population"}
            values = np.empty((0, len(names)))
            if rows:
                filled = io.StringIO(re.sub(r",(?=[,\n])", ",nan", rows))
                values = np.loadtxt(filled, delimiter=",", usecols=list(names), ndmin=2)
            return dict(zip(names.values(), values.T, strict=True))
