"""The jobs of the speed suite, which jobs.json lists."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Job:
    name: str
    program: str  # in examples/
    data: dict[str, int]  # the inputs' sizes, in order
    target_ms: float = math.inf  # on an H100; without one, a job only has to beat the libraries
    first_mark_ms: float = math.inf  # a step on the way to the target
    window: dict[str, int] = field(default_factory=dict)  # the setup's sizes, in order
    params: dict[str, int] = field(default_factory=dict)
    designs: dict[str, str] = field(default_factory=dict)  # of inputs and setups; else noise
    contenders: list[str] = field(default_factory=list)  # the libraries that may be the best
    unjudged: list[str] = field(default_factory=list)  # outputs whose reference is too dear
    tuned: bool = True  # else only the model's choice is timed
    images: list[str] = field(default_factory=list)  # of images.py, timed with the tuned recipe

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.values())

    @property
    def window_shape(self) -> tuple[int, ...]:
        return tuple(self.window.values())


def load_jobs(path: Path) -> list[Job]:
    return [Job(name, **fields) for name, fields in json.loads(path.read_text()).items()]
