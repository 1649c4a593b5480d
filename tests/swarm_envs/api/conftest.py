from typing import get_args

import pytest

import swarm_envs

_COLLECTION = "AerialGroundCollection-v0"
_BUILT_IN = ["SwarmAggregation-v0", "SwarmForaging-v0", "SwarmFlocking-v0"]
_VARIANTS = get_args(swarm_envs.task_class(_COLLECTION).model_fields["variant"].annotation)
_CHOICES = {name: (name, {}) for name in _BUILT_IN} | {
    variant: (_COLLECTION, {"variant": variant}) for variant in _VARIANTS
}


@pytest.fixture(params=_CHOICES.values(), ids=_CHOICES)
def choice(request):
    """The id and options of each built-in task and variant."""
    return request.param


@pytest.fixture(params=[*_BUILT_IN, _COLLECTION])
def task_id(request):
    return request.param


@pytest.fixture(params=["pymunk", "compiled"])
def physics(request):
    return request.param


@pytest.fixture(autouse=True)
def no_screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("swarm_envs.rendering.viewer.FPS", 1e6)  # so that windows never wait
