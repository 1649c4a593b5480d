"""Intervals and tests. Every sample here has one value for each independent unit, such as a run."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
INTERVALS = "Intervals are 95% bootstrap intervals, or Student's for fewer than five runs."
_FEWEST_RESAMPLED = (
    5  # a bootstrap interval cannot leave its sample's range, which is then too small
)
_RESAMPLES = 9_999
_MOST_PERMUTATIONS = 20_000
_MOST_EXACT = 50  # beyond which the normal approximation is as good, and far quicker
_CELLS_A_BATCH = 4_000_000


def _interval(samples: Sequence[np.ndarray], resamples: int) -> tuple[np.ndarray, np.ndarray]:
    """The interval of the first sample's mean, less that of any second, along the first axis."""
    size = min(map(len, samples))
    if size < 2:
        unknown = np.full(samples[0].shape[1:], np.nan)
        return unknown, unknown
    t = stats.t.ppf(1 - ALPHA / 2, size - 1)

    def difference(first: np.ndarray, *second: np.ndarray, axis: int) -> np.ndarray:
        return first.mean(axis) - sum(one.mean(axis) for one in second)

    if size < _FEWEST_RESAMPLED:
        error = np.sqrt(sum(one.var(axis=0, ddof=1) / len(one) for one in samples))
        centre = difference(*samples, axis=0)
        return centre - t * error, centre + t * error
    # Plain percentiles are too narrow for a few units, so they are widened as by Hesterberg (2015).
    width = math.sqrt(size / (size - 1)) * t
    result = stats.bootstrap(
        samples,
        difference,
        n_resamples=resamples,
        batch=max(1, _CELLS_A_BATCH // sum(one.size for one in samples)),
        confidence_level=1 - 2 * stats.norm.sf(width),
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return result.confidence_interval.low, result.confidence_interval.high


@dataclass(frozen=True)
class Mean:
    """A sample's mean with its 95% interval. What it is too small to give is NaN."""

    n: int
    mean: float
    low: float
    high: float
    std: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Mean":
        sample = np.asarray(values, float)
        low, high = _interval([sample], _RESAMPLES)
        mean = sample.mean() if len(sample) else math.nan
        std = sample.std(ddof=1) if len(sample) > 1 else math.nan
        return cls(len(sample), float(mean), float(low), float(high), float(std))


def band(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of the mean of each column."""
    return _interval([curves], 999)


def mann_whitney(sample: np.ndarray, other: np.ndarray) -> float:
    """The two-sided p-value: exact for small samples, or with ties from 20,000 permutations."""
    both = np.concatenate([sample, other])
    distinct = len(np.unique(both))
    if distinct == 1:
        return 1.0
    if min(len(sample), len(other)) == 1:  # which scipy will not permute
        (lone,) = min(sample, other, key=len)
        return min(1.0, 2 * float(min(np.mean(both <= lone), np.mean(both >= lone))))
    method: object = "exact"
    if min(len(sample), len(other)) > _MOST_EXACT:
        method = "asymptotic"
    elif distinct < len(both):  # a few values among many ties are far from normal
        batch = max(1, _CELLS_A_BATCH // len(both))
        method = stats.PermutationMethod(_MOST_PERMUTATIONS, batch, rng=np.random.default_rng(0))
    return float(stats.mannwhitneyu(sample, other, method=method).pvalue)


def _orders(sample: np.ndarray, other: np.ndarray) -> int:
    return math.comb(len(sample) + len(other), len(sample))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values of a family of tests, adjusted by Holm's (1979) step-down method."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(scaled))
    return adjusted.tolist()


@dataclass(frozen=True)
class Comparison:
    """A sample against its baseline."""

    n: int
    baseline_n: int
    difference: float
    """Of the means; `low` and `high` are its 95% interval."""
    low: float
    high: float
    effect: float
    """Vargha and Delaney's A: the chance that one of the sample beats one of the baseline."""
    p: float
    p_holm: float
    decidable: bool
    """Whether samples of this family's sizes could have made it significant at all."""

    @property
    def significant(self) -> bool:
        return self.decidable and self.p_holm < ALPHA


def compare(family: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[Comparison]:
    """Mann-Whitney tests of (sample, baseline) pairs, none empty, corrected as one family."""
    p_values = [mann_whitney(*pair) for pair in family]
    least = holm([2 / _orders(*pair) for pair in family])
    found = []
    for (sample, baseline), p, adjusted, best in zip(
        family, p_values, holm(p_values), least, strict=True
    ):
        low, high = _interval([sample, baseline], _RESAMPLES)
        difference = float(sample.mean() - baseline.mean()), float(low), float(high)
        effect = float(np.sign(sample[:, None] - baseline).mean() + 1) / 2
        sizes = len(sample), len(baseline)
        found.append(Comparison(*sizes, *difference, effect, p, adjusted, best < ALPHA))
    return found


def runs_needed(comparisons: int) -> int:
    """The fewest runs a group with which any of a family of comparisons can be significant."""
    return next(n for n in itertools.count(2) if comparisons * 2 / math.comb(2 * n, n) < ALPHA)
