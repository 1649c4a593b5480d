"""Finding a GPU. Nothing of CUDA is imported until one is asked for."""

import importlib.util
from typing import Any, Literal, get_args

from swarm_envs.options import named

Device = Literal["cpu", "cuda"]


def check_device(name: Any) -> Device:
    """The name of a device that can be used here, or an error that says what is missing."""
    if named("device", name, get_args(Device)) == "cpu":
        return "cpu"
    if importlib.util.find_spec("numba_cuda") is None:
        raise ValueError('device cuda needs the cuda extra: pip install ".[cuda]"')
    from numba import cuda

    if not cuda.is_available():
        raise ValueError("device cuda needs an NVIDIA GPU and its driver, and found none")
    return "cuda"


def gpu_program() -> Any:
    """The class of programs that run on a GPU."""
    from swarm_envs.engine.cuda import GpuProgram

    return GpuProgram
