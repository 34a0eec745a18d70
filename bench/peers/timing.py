"""Random data, and the time of a call."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import torch

from designs import design
from jobs import Job

type Shape = tuple[int, ...]
type Call = Callable[[], Any]
# Each library's name, and a function that prepares the call to be timed.
type Peers = Iterator[tuple[str, Callable[[], Call]]]


@dataclass(frozen=True)
class Part:
    """A call that does only the first items of a job, whose time is scaled up to all of them."""

    call: Call
    share: float

    def __call__(self) -> Any:
        return self.call()


def on_gpu(job: Job, name: str) -> torch.Tensor:
    return torch.from_numpy(design(job, name)).cuda()


def rand(shape: Shape) -> torch.Tensor:
    out = torch.rand(shape, device="cuda")
    torch.cuda.synchronize()
    return out


def finish(result: Any) -> None:
    if isinstance(result, jax.Array):
        result.block_until_ready()
    torch.cuda.synchronize()


def milliseconds(call: Call) -> float:
    """The median of five rounds of back-to-back calls."""

    def one_round(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            result = call()
        finish(result)
        share = call.share if isinstance(call, Part) else 1
        return (time.perf_counter() - start) * 1e3 / count / share

    first = one_round(1)
    if first > 150:
        return first
    return statistics.median(one_round(max(1, min(50, int(25 / first)))) for _ in range(5))
