import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolution.reports import statistics
from evolution.reports.statistics import Mean, band, compare, holm, mann_whitney, runs_needed
from tests.scenes import examples

samples = st.lists(st.integers(0, 12), min_size=1, max_size=4).map(lambda v: np.array(v, float))


def wins(sample, other):
    return sum((a > b) + (a == b) / 2 for a in sample for b in other)


@given(samples, samples)
@examples(25)
def test_p_and_a_equal_a_count_over_all_orders(sample, other):
    both, found = np.concatenate([sample, other]), wins(sample, other)
    splits = itertools.combinations(range(len(both)), len(sample))
    null = np.array([wins(both[[*split]], np.delete(both, split)) for split in splits])
    (result,) = compare([(sample, other)])
    assert result.p == pytest.approx(
        min(1, 2 * min((null <= found).mean(), (null >= found).mean()))
    )
    assert result.effect == pytest.approx(found / len(sample) / len(other))


def test_large_samples_with_ties_and_single_runs_have_a_p_too():
    assert mann_whitney(np.full(30, 6.0), np.arange(30) % 5.0) < 1e-3
    few_below = np.array([5.9, 5.8, 5.7, 5.6, *[6] * 6])
    assert mann_whitney(few_below, np.full(10, 6.0)) == pytest.approx(0.087, abs=0.01)
    assert mann_whitney(np.array([1.0]), np.array([1.0, 2.0])) == 1


def test_holm_scales_by_rank_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


@pytest.mark.parametrize(("family", "runs"), [(1, 4), (4, 5), (14, 6)])
def test_too_few_runs_are_those_that_even_perfect_separation_cannot_make_significant(family, runs):
    assert runs_needed(family) == runs
    for n in (runs - 1, runs):
        results = compare([(np.arange(n) + 100.0, np.arange(n) * 1.0)] * family)
        assert {(one.decidable, one.significant) for one in results} == {(n == runs, n == runs)}


@pytest.mark.parametrize("runs", [2, 4, 5, 10])
def test_intervals_cover_the_true_mean_about_95_times_in_100(runs):
    low, high = band(np.random.default_rng(0).normal(0, 1, (runs, 1000)))
    assert 0.91 < np.mean((low < 0) & (high > 0)) < 0.97


def test_an_interval_is_repeatable_and_absent_for_one_run():
    assert Mean.of([1, 5, 2, 8]) == Mean.of([1, 5, 2, 8])
    assert Mean.of([3, 3]) == statistics.Mean(2, 3, 3, 3, 0)
    assert np.isnan([Mean.of([1]).low, Mean.of([]).mean]).all()
