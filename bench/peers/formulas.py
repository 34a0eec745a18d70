"""Filters and pipelines as array expressions, which PyTorch and JAX each compile and fuse."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import torch
import torch.nn.functional as F

from peers.timing import Call

SLOPE_X = [[-0.125, 0, 0.125], [-0.25, 0, 0.25], [-0.125, 0, 0.125]]
SLOPE_Y = [list(column) for column in zip(*SLOPE_X)]


def compiled(function: Callable[..., Any], *args: object) -> Call:
    fused = torch.compile(function, dynamic=False)
    return lambda: fused(*args)


def jitted(function: Callable[..., Any], *args: torch.Tensor) -> Call:
    fused, arrays = jax.jit(function), [jnp.from_dlpack(a) for a in args]
    return lambda: fused(*arrays)


def zero_pad(x: Any, radii: list[int]) -> Any:
    if isinstance(x, torch.Tensor):
        return F.pad(x, [r for r in reversed(radii) for _ in (0, 1)])
    return jnp.pad(x, [(r, r) for r in radii])


def shifted_sum(x: Any, w: Any, same: bool = True) -> Any:
    """Correlation spelled as shifted slices, which XLA and Inductor fuse."""
    if same:
        x = zero_pad(x, [k // 2 for k in w.shape])
    out = [n - k + 1 for n, k in zip(x.shape, w.shape)]
    taps = itertools.product(*map(range, w.shape))
    return sum(w[t] * x[tuple(slice(o, o + n) for o, n in zip(t, out))] for t in taps)


def separable(x: Any, w: Any) -> Any:
    for axis in range(x.ndim):
        x = shifted_sum(x, w.reshape([-1 if a == axis else 1 for a in range(x.ndim)]))
    return x


def slopes(x: Any) -> tuple[Any, Any]:
    padded, (height, width) = zero_pad(x, [1, 1]), x.shape

    def weighted(m: list[list[float]]) -> Any:
        taps = [(i, j) for i in range(3) for j in range(3) if m[i][j]]
        return sum(m[i][j] * padded[i : i + height, j : j + width] for i, j in taps)

    return weighted(SLOPE_X), weighted(SLOPE_Y)


def sharpen(x: Any, w: Any) -> Any:
    return x + 1.5 * (x - separable(x, w))


def harris(x: Any, w: Any) -> Any:
    gx, gy = slopes(x)
    a, b, c = separable(gx * gx, w), separable(gx * gy, w), separable(gy * gy, w)
    return a * c - b * b - 0.04 * (a + c) ** 2


def lucas_kanade(x: Any, y: Any, w: Any) -> Any:
    (gx, gy), gt = slopes(x), y - x
    a, b, c, p, q = (separable(v, w) for v in (gx * gx, gx * gy, gy * gy, gx * gt, gy * gt))
    determinant = a * c - b * b + 1e-6
    stack = torch.stack if isinstance(x, torch.Tensor) else jnp.stack
    return stack([(b * q - c * p) / determinant, (b * p - a * q) / determinant])


def power_spectra(x: torch.Tensor, w: torch.Tensor, hop: int) -> torch.Tensor:
    return torch.view_as_real(torch.fft.rfft(x.unfold(0, len(w), hop) * w)).square().sum(-1)
