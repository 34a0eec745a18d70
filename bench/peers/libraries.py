"""The libraries that are worth trying on each job."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import cupy as cp
import cupyx.scipy.ndimage as cnd
import cupyx.scipy.signal as csig
import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F

from peers import cufft, npp
from peers.timing import Call, Shape, rand

# Each library's name, and a function that prepares the call to be timed.
type Peers = Iterator[tuple[str, Callable[[], Call]]]


def compiled(function: Callable[..., Any], *args: torch.Tensor) -> Call:
    torch._dynamo.reset()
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


def cudnn(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    convolve = (F.conv1d, F.conv2d, F.conv3d)[w.ndim - 1]
    padding = [k // 2 for k in w.shape]
    y = convolve(x.reshape(-1, 1, *x.shape[-w.ndim :]), w[None, None], padding=padding)
    return y.reshape(*x.shape[: -w.ndim], *y.shape[2:])


def conv(shape: Shape, window: Shape) -> Peers:
    x, w = rand(shape), rand(window) - 0.5
    rank, taps = len(window), math.prod(window)
    cx, cw = cp.from_dlpack(x), cp.from_dlpack(w).reshape((1,) * (x.ndim - rank) + window)
    flipped, axes = cp.ascontiguousarray(cp.flip(cw)), tuple(range(x.ndim - rank, x.ndim))
    yield "cuFFT, cached spectrum", lambda: cufft.whole(x, w)
    yield "CuPy fftconvolve", lambda: lambda: csig.fftconvolve(cx, flipped, "same", axes)
    if rank == 1:
        yield "cuFFT overlap-save", lambda: cufft.overlap_save(x, w)
    if taps <= 1000:
        yield "CuPy ndimage", lambda: lambda: cnd.correlate(cx, cw, mode="constant")
        yield "cuDNN", lambda: lambda: cudnn(x, w)
    if taps <= 1000 and rank == x.ndim == 2:
        yield "NPP", lambda: npp.correlate(x, w)
    if taps <= 130 and rank == x.ndim:
        yield "JAX jit", lambda: jitted(shifted_sum, x, w)
    if taps <= 27 and rank == x.ndim:
        yield "torch.compile", lambda: compiled(shifted_sum, x, w)


def lcc_with_cupy(x: torch.Tensor, t: torch.Tensor) -> Call:
    numerator, cx = cufft.whole(x, t, same=False), cp.from_dlpack(x)
    k, taps = t.shape[0], t.numel()
    inside = tuple(slice(k // 2, n - k + 1 + k // 2) for n in x.shape)
    ratio = cp.fuse(kernel_name="ratio")(
        lambda top, m1, m2: top / cp.sqrt((m2 - m1 * m1) * np.float32(taps))
    )

    def means(a: Any) -> Any:
        return cnd.uniform_filter(a, k, mode="constant")[inside]

    return lambda: ratio(cp.from_dlpack(numerator()), means(cx), means(cx * cx))


def lcc_with_jax(x: torch.Tensor, t: torch.Tensor) -> Call:
    size, spectrum, crop = cufft.plan(x, t, same=False)
    k, taps = t.shape[0], t.numel()

    def box(a: Any) -> Any:
        for axis in range(a.ndim):
            window = [k if i == axis else 1 for i in range(a.ndim)]
            a = jax.lax.reduce_window(a, 0.0, jax.lax.add, window, (1,) * a.ndim, "VALID")
        return a

    def scores(x: Any, spectrum: Any, t: Any) -> Any:
        if taps <= 64:
            top = shifted_sum(x, t, same=False)
        else:
            top = jnp.fft.irfftn(jnp.fft.rfftn(x, size) * spectrum, size)[crop] * math.prod(size)
        return top * jax.lax.rsqrt(box(x * x) - box(x) ** 2 / taps)

    return jitted(scores, x, spectrum, t)


def lcc(shape: Shape, window: Shape) -> Peers:
    x, t = rand(shape), rand(window)
    t = (t - t.mean()) / (t - t.mean()).norm()
    yield "cuFFT + CuPy box sums", lambda: lcc_with_cupy(x, t)
    yield "JAX jit", lambda: lcc_with_jax(x, t)
    if len(shape) == 2:
        yield "NPP", lambda: npp.match_template(x, t)


def copy() -> Peers:
    """The floor for a job of 2^26 samples."""
    x, y = rand((8192, 8192)), rand((8192, 8192))
    yield "device copy", lambda: lambda: y.copy_(x)
