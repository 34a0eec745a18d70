"""The libraries that are worth trying on a convolution and on template matching."""

import math
from typing import Any

import cupy as cp
import cupyx.scipy.ndimage as cnd
import cupyx.scipy.signal as csig
import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F

from jobs import Job
from peers import cufft, npp
from peers.formulas import compiled, jitted, shifted_sum
from peers.timing import Call, Peers, rand


def cudnn(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    convolve = (F.conv1d, F.conv2d, F.conv3d)[w.ndim - 1]
    padding = [k // 2 for k in w.shape]
    y = convolve(x.reshape(-1, 1, *x.shape[-w.ndim :]), w[None, None], padding=padding)
    return y.reshape(*x.shape[: -w.ndim], *y.shape[2:])


def conv(job: Job) -> Peers:
    window = job.window_shape
    x, w = rand(job.shape), rand(window) - 0.5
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


def lcc(job: Job) -> Peers:
    """No library takes a mask, so a masked job is held to their times for the plain one."""
    x, t = rand(job.shape), rand(job.window_shape)
    t = (t - t.mean()) / (t - t.mean()).norm()
    yield "cuFFT + CuPy box sums", lambda: lcc_with_cupy(x, t)
    yield "JAX jit", lambda: lcc_with_jax(x, t)
    if x.ndim == 2:
        yield "NPP", lambda: npp.match_template(x, t)
