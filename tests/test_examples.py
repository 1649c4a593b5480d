"""Each example runs from an empty folder on a tiny budget."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, folder, **options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    command, env = [sys.executable, EXAMPLES / name, *flags], os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def numbers(pattern, text):
    return [float(number) for number in re.findall(pattern + r"(-?\d+\.\d+)", text)]


def test_own_task(tmp_path):
    output = run("own_task.py", tmp_path, generations=2, test_trials=2)
    (share,) = numbers(r"pymunk +", output)
    assert 0 < share < 1


def test_plain_deap(tmp_path):
    scores = numbers(": ", run("plain_deap.py", tmp_path, generations=4))
    assert len(scores) == 2
    assert min(scores) > -1.5  # a valve that stays shut or open scores below -6


def test_other_environments(tmp_path):
    budget = {"generations": 2, "population": 4, "samples": 1, "test_trials": 2}
    output = run("other_environments.py", tmp_path, **budget)
    pole, listener, swarm = numbers("mean return ", output)
    assert listener < 0 < 8 <= pole
    assert 1 <= swarm <= 25
    assert "speaker and listener" in output


def test_map_elites(tmp_path):
    output = run("map_elites.py", tmp_path, generations=2, population=8, test_trials=1)
    assert int(output.split()[0]) > 2
    with Image.open(tmp_path / "map_elites.png") as picture:
        assert picture.width > 500


def test_the_notebook(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(EXAMPLES / "own_task.ipynb", as_version=4)
    task, budget, run_, plot, watch = (c for c in notebook.cells if c.cell_type == "code")
    assert not any(cell.get("outputs") for cell in notebook.cells)
    budget.source = "budget = dict(generations=2, population=8, samples=2, test_trials=2)"
    edited = task.source.replace("world.content / self.n_robots", "7")
    again = [nbformat.v4.new_code_cell(source) for source in (edited, run_.source)]
    notebook.cells += again

    manager = AsyncKernelManager(ip="127.0.0.1")
    client = NotebookClient(notebook, manager, resources={"metadata": {"path": tmp_path}})
    client.execute(cleanup_kc=True)
    assert "Generation" in "".join(output.get("text", "") for output in run_.outputs)
    assert sum("image/png" in output.get("data", ()) for output in plot.outputs) == 1
    assert "data:image/gif" in watch.outputs[-1].data["text/html"]
    assert numbers("pymunk +", again[1].outputs[-1].data["text/plain"]) == [7]
