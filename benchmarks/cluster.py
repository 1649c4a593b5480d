"""Time a generation of the aggregation paper on two local threads, and on two Dask workers.

Run ``python benchmarks/cluster.py``. It needs the extra `cluster`, and uses only loopback.
"""

import time
from contextlib import ExitStack
from statistics import median

import numpy as np

import evolution

WORKERS = 2


def timings(repeats: int = 5) -> dict[str, float]:
    """Median wall seconds of 100 genomes × 30 trials, "local" and on the "cluster".

    The scheduler shares this process, and its work counts. "overhead" is the median of the
    ratios, less 1, of the two timed in turn on the same episodes.
    """
    from distributed import Client, LocalCluster

    task = evolution.load_config("aggregation-nf").task.table()
    with ExitStack() as stack:
        loopback = LocalCluster(
            n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        client = stack.enter_context(Client(stack.enter_context(loopback)))
        scorers = {
            "local": evolution.GenomeScorer(task, workers=WORKERS),
            "cluster": evolution.GenomeScorer(task, executor=client.get_executor(pure=False)),
        }
        genomes = np.random.default_rng(0).uniform(-10, 10, (100, scorers["local"].genes))
        seconds: dict[str, list[float]] = {name: [] for name in scorers}
        for generation in range(1 + repeats):
            fitness = []
            for name, scorer in scorers.items():
                started = time.perf_counter()
                fitness.append(scorer(genomes, samples=30, generation=generation)[0])
                seconds[name].append(time.perf_counter() - started)
            assert np.array_equal(*fitness)
    local, cluster = (np.array(times[1:]) for times in seconds.values())  # the first loads kernels
    figures = {"local": local, "cluster": cluster, "overhead": cluster / local - 1}
    return {name: median(values.tolist()) for name, values in figures.items()}


if __name__ == "__main__":
    print("local {local:.3f} s, cluster {cluster:.3f} s: {overhead:+.1%}".format(**timings()))
