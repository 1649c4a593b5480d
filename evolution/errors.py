"""Errors as the one line that a user reads."""

import os


def wants_tracebacks() -> bool:
    return bool(os.environ.get("SWARM_EVO_TRACEBACK"))


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, OSError | ValueError):
        return str(error)
    return f"{type(error).__name__}: {error}\nSet SWARM_EVO_TRACEBACK=1 to see where it arose."
