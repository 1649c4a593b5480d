import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from deap import base

from evolution.algorithms import (
    Cma,
    Coevolution,
    Collaborators,
    Elitist,
    MapEvaluator,
    Neat,
    NeatOptions,
)
from evolution.operators.novelty import Novelty, NoveltyOptions, Pareto
from evolution.operators.staging import Stage


def total(team):
    return (sum(one[0] for one in team.values() if one is not None),)


class Spy:
    def __init__(self):
        self.calls = []

    def __call__(self, teams, generation):
        self.calls.append(teams)
        fitness = np.array([total(team)[0] for team in teams])
        return {"fitness": fitness, "minus": -fitness, "time": np.full(len(teams), generation)}


def pair(evaluate, **keywords):
    algorithms = {"a": Elitist(size=4, genes=1), "b": Elitist(size=6, genes=1)}
    return Coevolution(algorithms, evaluate, seed=0, **keywords)


def mixed_measures(teams, generation):
    def size(one):
        return 0 if one is None else float(np.sum(getattr(one, "genes", one)))

    sizes = np.array([[size(one) for one in team.values()] for team in teams])
    fitness = -np.abs(sizes - 3).sum(axis=1)
    return {"fitness": fitness, "sizes": sizes, "warm": generation + np.tanh(fitness / 9) / 2}


def mixed(novelty, seed=7):
    growth = NeatOptions(add_link_rate=0.4, add_neuron_rate=0.3, stagnation=3)
    algorithms = {
        "neat": Neat(size=24, inputs=2, outputs=1, options=growth),
        "elitist": Elitist(size=8, genes=3),
        "cma": Cma(size=6, genes=4),
    }
    return Coevolution(
        algorithms,
        mixed_measures,
        seed=seed,
        collaborators=Collaborators(random=1),
        stages=[Stage(measure="warm", threshold=3, frozen=["elitist"]), Stage()],
        scoring=Novelty(NoveltyOptions(behaviour=["sizes"], capacity=10)) if novelty else None,
    )


def dumps(state):
    """As a checkpoint would: strict JSON, with arrays in the .npy format."""

    def encode(array):
        np.save(file := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        return {"npy": file.getvalue().hex()}

    return json.dumps(state, default=encode, allow_nan=False)


def loads(text):
    def decode(data):
        return np.load(io.BytesIO(bytes.fromhex(data["npy"]))) if "npy" in data else data

    return json.loads(text, object_hook=decode)


@pytest.mark.parametrize("novelty", [False, True])
def test_resuming_at_any_generation_equals_an_unbroken_run(novelty):
    run, states = mixed(novelty), []
    for _ in range(12):
        states.append(dumps(run.state()))
        run.step()
    assert set(run.logbook.select("stage")) == {0, 1}
    for start, state in enumerate(states):
        resumed = mixed(novelty)
        resumed.restore(loads(state))
        rows = [resumed.step().row() for _ in range(start, 12)]
        assert rows == run.logbook[start:]
        assert dumps(resumed.state()) == dumps(run.state())


def test_a_run_is_the_same_in_another_process_and_imports_nothing_slow():
    code = (
        "import sys, evolution.algorithms as a, evolution.networks.drawing\n"
        "run = a.Coevolution({n: a.Neat(size=30, inputs=2, outputs=1) for n in 'xy'},"
        " a.MapEvaluator(lambda team: team['x'].values @ team['x'].values), seed=5)\n"
        "result = [run.step().mean for _ in range(8)]\n"
    )
    exec(code, here := {})
    code += "print(result, sorted({'scipy', 'matplotlib', 'deap.cma'} & set(sys.modules)))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert output.strip() == f"{here['result']} []"


def test_a_whole_run_pickles_and_seeds_differ():
    run = mixed(novelty=True)
    assert run.step().row() != mixed(novelty=True, seed=8).step().row()
    assert pickle.loads(pickle.dumps(run)).step().row() == run.step().row()


def test_everyone_meets_the_last_generations_best_in_one_call():
    run = pair(spy := Spy())
    first, second = run.step(), run.step()
    assert [len(teams) for teams in spy.calls] == [10, 10]
    best = {name: max(record.individuals) for name, record in first.populations.items()}
    a, b = (record.individuals for record in second.populations.values())
    assert spy.calls[1] == [best | {"a": one} for one in a] + [best | {"b": one} for one in b]

    record, fitness = second.populations["a"], np.ravel(a) + best["b"][0]
    assert (record.best, record.mean, record.std) == (fitness.max(), fitness.mean(), fitness.std())
    assert record.relative_std == pytest.approx(fitness.std() / abs(fitness.mean()))
    assert second.best == total(second.best_team)[0] == max(map(total, spy.calls[1]))[0]
    assert second.best_measures == {"fitness": second.best, "minus": -second.best, "time": 1}
    assert run.logbook.select("a_best")[1] == record.best


@pytest.mark.parametrize("best", [True, False])
@pytest.mark.parametrize(("credit", "combine"), [("max", np.max), ("mean", np.mean)])
def test_several_collaborators(best, credit, combine):
    run = pair(spy := Spy(), collaborators=Collaborators(best=best, random=3, credit=credit))
    record = run.step()
    assert record.teams == 10 * (3 + best)
    own = record.populations["a"]
    teams = spy.calls[0][: 4 * (3 + best)]
    expected = [combine([total(t) for t in teams if t["a"] is one]) for one in own.individuals]
    assert len({team["b"][0] for team in teams}) > 1
    assert own.fitness == pytest.approx(expected)
    assert own.measures["minus"] == pytest.approx(-own.fitness)


def test_one_population_has_no_collaborators_and_goes_through_the_toolbox_map():
    batches, toolbox = [], base.Toolbox()
    toolbox.register("map", lambda function, teams: batches.append(teams) or map(function, teams))
    run = Coevolution(
        {"only": Elitist(size=20, genes=1)},
        MapEvaluator(total, toolbox),
        seed=0,
        collaborators=Collaborators(best=False, random=3),
    )
    assert [run.step().best for _ in range(60)][-1] == 10
    assert [len(teams) for teams in batches] == [20] * 60


def test_a_frozen_population_waits_for_its_stage():
    run = pair(spy := Spy(), stages=[Stage(measure="time", threshold=1, frozen=["a"]), Stage()])
    changes = []
    run.algorithms["b"].objective_changed = lambda: changes.append(run.generation)
    initial = list(run.populations["a"])
    records = [run.step() for _ in range(3)]
    assert [list(record.populations) for record in records] == [["b"], ["b"], ["a", "b"]]
    assert all(team["a"] is None for team in spy.calls[0] + spy.calls[1])
    assert records[2].populations["a"].individuals == initial
    assert changes == [1]
    assert "a_best" in str(run.logbook)


def test_scoring_steers_selection_but_not_representatives_or_champions():
    run = pair(Spy(), scoring=Pareto(["minus"]))
    record = run.step()
    individuals = record.populations["b"].individuals
    assert run.populations["b"][0] == min(individuals)
    assert run.representatives["b"] == max(individuals)
    assert record.best == max(one.best for one in record.populations.values())
    assert [one.fitness.values[0] for one in individuals] == list(record.populations["b"].fitness)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ({"fitness": [np.nan] * 10}, "'fitness' is NaN"),
        ({"fitness": [1] * 9}, "needs 10 rows"),
        ({"fitness": np.ones((10, 2))}, "one number a row"),
        ({"score": [1] * 10}, "unknown measure 'fitness'; choose from score"),
        ([None] * 10, "must return a number"),
        ([{"fitness": 1}] * 9 + [{"score": 1}], "the same measures"),
    ],
)
def test_bad_results_are_refused_and_change_nothing(results, message):
    run = pair(lambda teams, generation: results)
    before = dumps(run.state())
    with pytest.raises(ValueError, match=message):
        run.step()
    assert dumps(run.state()) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Coevolution({}, Spy(), seed=0), "at least one population"),
        (lambda: Coevolution(dict.fromkeys("ab", Cma(size=2, genes=1)), Spy(), seed=0), "its own"),
        (lambda: pair(Spy(), stages=[Stage(frozen=["c"])]), "populations are: a, b"),
        (lambda: pair(Spy(), stages=[Stage(frozen=["a", "b"])]), "every population"),
        (lambda: Collaborators(best=False), "at least 1"),
        (lambda: mixed(True).restore(mixed(False).state()), "another scoring"),
    ],
)
def test_impossible_runs_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
