"""The jobs of the speed suite, which jobs.json lists."""

import json
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Job:
    name: str
    program: str  # in examples/, with one f32 input, one kernel or template, and one output
    data: dict[str, int]  # the input's sizes, in order
    window: dict[str, int]  # the kernel's
    target_ms: float  # on an H100
    first_mark_ms: float  # a step on the way to the target
    images: list[str] = field(default_factory=list)  # of images.py, timed with the tuned recipe

    @property
    def is_lcc(self) -> bool:
        return self.program.startswith("lcc")


def load_jobs(path: Path) -> list[Job]:
    return [Job(name, **fields) for name, fields in json.loads(path.read_text()).items()]
