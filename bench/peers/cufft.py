"""Correlation through cuFFT, with the kernel's spectrum cached."""

import functools
import itertools
import math
from typing import Any

import torch
import torch.nn.functional as F

from peers.timing import Call, Shape, finish, milliseconds, rand


@functools.cache
def fastest_fft_size(least: int, rank: int, batch: Shape) -> int:
    """Times the smallest 7-smooth sizes, and those with the most factors of two."""
    powers = itertools.product(range(1, 27), range(6), range(4), range(4))
    smooth: set[int] = {2**a * 3**b * 5**c * 7**d for a, b, c, d in powers}
    sizes = sorted(n for n in smooth if least <= n <= 1.3 * least)
    candidates = {*sizes[:6], *sorted(sizes, key=lambda n: -(n & -n))[:4]}

    def round_trip(n: int) -> float:
        size = (n,) * rank
        x = rand(batch + size)

        def call() -> torch.Tensor:
            return torch.fft.irfftn(torch.fft.rfftn(x, size), size, norm="forward")

        finish(call())
        return milliseconds(call)

    return min(candidates, key=round_trip)


def plan(x: torch.Tensor, w: torch.Tensor, same: bool) -> tuple[list[int], torch.Tensor, Any]:
    """The transform's size, the cached spectrum, and the part of the result to keep."""
    batch, shape = tuple(x.shape[: -w.ndim]), x.shape[-w.ndim :]
    size = [fastest_fft_size(shape[0] + (w.shape[0] // 2 if same else 0), w.ndim, batch)] * w.ndim
    spectrum = torch.fft.rfftn(w.flip(tuple(range(w.ndim))), size) / math.prod(size)
    spectrum = spectrum.contiguous()
    crop = [slice(k // 2, k // 2 + n) if same else slice(k - 1, n) for n, k in zip(shape, w.shape)]
    torch.cuda.synchronize()
    return size, spectrum, (..., *crop)


def whole(x: torch.Tensor, w: torch.Tensor, same: bool = True) -> Call:
    size, spectrum, crop = plan(x, w, same)

    def call() -> torch.Tensor:
        return torch.fft.irfftn(torch.fft.rfftn(x, size).mul_(spectrum), size, norm="forward")[crop]

    return call


def overlap_save(x: torch.Tensor, w: torch.Tensor) -> Call:
    k = w.numel()
    size = max(4096, 1 << (4 * k).bit_length())
    step, spectrum = size - k + 1, torch.fft.rfft(w.flip(0), size) / size
    tail = -x.numel() % step + k // 2

    def call() -> torch.Tensor:
        blocks = F.pad(x, (k // 2, tail)).unfold(0, size, step)
        y = torch.fft.irfft(torch.fft.rfft(blocks).mul_(spectrum), size, norm="forward")
        return y[:, k - 1 :].reshape(-1)[: x.numel()]

    return call
