"""What a controller is played under: a task with its options, a physics and Genome Variations."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator, model_validator

from evolution.settings import merged
from swarm_envs.disturbances import Disturbances
from swarm_envs.errors import unknown
from swarm_envs.noise import Variation
from swarm_envs.options import Options
from swarm_envs.registry import task_class, task_ids
from swarm_envs.simulator import Physics, check_physics
from swarm_envs.task import Task

DISTURBANCES = Disturbances().model_dump()
"""The task options that make training harder, each with the value that switches it off."""

_log = logging.getLogger("evolution")


@dataclass(frozen=True)
class TaskChoice:
    """The table `task` of a configuration: `id`, `physics`, and the task's own options."""

    id: str
    physics: Physics
    instance: Task

    @classmethod
    def parse(cls, given: Any) -> "TaskChoice":
        if isinstance(given, TaskChoice):
            return given
        table = {"id": given} if isinstance(given, str) else given
        if not isinstance(table, Mapping) or not isinstance(table.get("id"), str):
            raise ValueError(f"give its id, one of {', '.join(task_ids())}")
        options = dict(table)
        kind = task_class(options.pop("id"))
        physics = check_physics(options.pop("physics", "compiled"))
        for name in options:
            if name not in kind.model_fields:
                raise ValueError(unknown("option", name, [*kind.model_fields, "physics"]))
        return cls(table["id"], physics, kind.model_validate(options))

    def options(self) -> dict[str, Any]:
        """Every option of the task, as plain data."""
        return self.instance.model_dump(mode="json")

    def table(self) -> dict[str, Any]:
        """What `parse` takes."""
        return {"id": self.id, "physics": self.physics, **self.options()}

    def __str__(self) -> str:
        """The id, and the options that differ from their defaults, apart from disturbances."""
        fields = type(self.instance).model_fields
        changed = [
            f"{name}={value!s:.60}"
            for name, value in self.options().items()
            if name not in DISTURBANCES and getattr(self.instance, name) != fields[name].default
        ]
        return f"{self.id} ({', '.join(changed)})" if changed else self.id


class Conditions(Options):
    task: Annotated[TaskChoice, PlainValidator(TaskChoice.parse), PlainSerializer(TaskChoice.table)]
    gv: Variation = Variation()

    @model_validator(mode="before")
    @classmethod
    def _task_options_in_place(cls, given: Any) -> Any:
        task = given.get("task") if isinstance(given, dict) else None
        if isinstance(task, dict) and task.get("id") in task_ids():
            for name in ("physics", *task_class(task["id"]).model_fields):
                if name in given and name not in cls.model_fields:
                    raise ValueError(f"unknown option {name!r}; did you mean 'task.{name}'?")
        return given

    @model_validator(mode="after")
    def _gv_is_not_silently_off(self) -> Self:
        if not self.gv and (self.gv.fraction or self.gv.magnitude):
            _log.warning("GV is off: it needs both gv.fraction and gv.magnitude above 0.")
        return self

    @classmethod
    def of_test(
        cls, task: Mapping[str, Any], physics: str | None, settings: Mapping[str, Any]
    ) -> Self:
        """A task's table on pymunk and undisturbed, unless the other arguments say otherwise."""
        calm = {"task": {**task, **DISTURBANCES, "physics": "pymunk"}}
        return cls.create(merged(calm, settings, {"task.physics": physics} if physics else {}))

    def changed(self, settings: Mapping[str, Any]) -> "Conditions":
        """These with some settings changed, under which the same controllers must still fit."""
        other = Conditions.create(
            merged({"task": self.task.table(), "gv": dict(self.gv)}, settings)
        )
        if other._ports() != self._ports():
            raise ValueError("it changes the task, or the robots' sensors or actions")
        return other

    def _ports(self) -> list[Any]:
        team = self.task.instance.team()
        return [self.task.id, *((kind.name, kind.inputs, kind.outputs) for kind in team)]

    def __str__(self) -> str:
        gv = f"{self.gv.fraction:g} of genes by up to {self.gv.magnitude:g}" if self.gv else "off"
        noise = self.task.instance.sensor_noise or "off"
        others = "".join(
            f", {name.replace('_', ' ')} {value:g}"
            for name in DISTURBANCES
            if name != "sensor_noise" and (value := getattr(self.task.instance, name))
        )
        return f"{self.task}, {self.task.physics} physics, sensor noise {noise}, GV {gv}{others}"
