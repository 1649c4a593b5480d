"""Swarm-robotics environments. Importing this registers them with Gymnasium and PettingZoo."""

from swarm_envs.registry import register, task_class, task_ids

__all__ = ["register", "task_class", "task_ids"]
