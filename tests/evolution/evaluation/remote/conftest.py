import gymnasium
import pettingzoo
import pytest

from evolution.evaluation.remote import splitting
from swarm_envs import registry


@pytest.fixture
def small_jobs(monkeypatch):
    """Spreads even a test's tiny generations over all workers."""
    monkeypatch.setattr(splitting, "_LEAST_WORK", 1)


@pytest.fixture(autouse=True)
def forgotten_tasks():
    before = registry.task_ids()
    yield
    for task_id in set(registry.task_ids()) - set(before):
        del registry._tasks[task_id], gymnasium.registry[task_id]
        del pettingzoo.aec_registry[task_id], pettingzoo.parallel_registry[task_id]
