"""Random data, and the time of a call."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import torch

type Shape = tuple[int, ...]
type Call = Callable[[], Any]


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
        return (time.perf_counter() - start) * 1e3 / count

    first = one_round(1)
    if first > 150:
        return first
    return statistics.median(one_round(max(1, min(50, int(25 / first)))) for _ in range(5))
