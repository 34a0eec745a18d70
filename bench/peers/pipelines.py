"""The libraries that are worth trying on blurs, windows, signals and whole pipelines."""

from collections.abc import Callable
from typing import Any

import cupy as cp
import cupyx.scipy.ndimage as cnd
import cupyx.scipy.signal as csig
import torch
import torch.nn.functional as F

from designs import design
from jobs import Job
from peers import npp
from peers.formulas import compiled, jitted, power_spectra, separable
from peers.timing import Peers, rand


def setup_of(job: Job) -> torch.Tensor:
    values = design(job, *job.designs)
    return torch.from_numpy(values).cuda()


def gaussian_taps(sigma: int) -> torch.Tensor:
    w = torch.exp(-0.5 * (torch.arange(-4 * sigma, 4 * sigma + 1, device="cuda") / sigma) ** 2)
    return w / w.sum()


def gauss(job: Job) -> Peers:
    sigma = job.params["sigma"]
    x, w = rand(job.shape), gaussian_taps(sigma)
    cx = cp.from_dlpack(x)
    yield "CuPy ndimage", lambda: lambda: cnd.gaussian_filter(cx, sigma, mode="constant")
    yield "JAX jit", lambda: jitted(separable, x, w)
    yield "torch.compile", lambda: compiled(separable, x, w)
    if x.ndim == 2:
        yield "NPP", lambda: npp.rows_and_columns(x, w)


def box(job: Job) -> Peers:
    k = job.params["size"]
    x, w = rand(job.shape), torch.full((k,), 1 / k, device="cuda")
    cx = cp.from_dlpack(x)
    yield "CuPy ndimage", lambda: lambda: cnd.uniform_filter(cx, k, mode="constant")
    yield "JAX jit", lambda: jitted(separable, x, w)
    yield "NPP", lambda: npp.box(x, k)
    yield "NPP rows, columns", lambda: npp.rows_and_columns(x, w)


def pipeline(formula: Callable[..., Any], inputs: int, job: Job) -> Peers:
    args = [*(rand(job.shape) for _ in range(inputs)), gaussian_taps(job.params["sigma"])]
    yield "JAX jit", lambda: jitted(formula, *args)
    yield "torch.compile", lambda: compiled(formula, *args)


def steerable(job: Job) -> Peers:
    x, bank = rand(job.shape)[None, None], setup_of(job)[:, None]
    padding = [k // 2 for k in bank.shape[2:]]
    yield "cuDNN", lambda: lambda: F.conv2d(x, bank, padding=padding)[0].amax(0)


def median(job: Job) -> Peers:
    x, k = rand(job.shape), job.params["size"]
    cx = cp.from_dlpack(x)
    yield "CuPy ndimage", lambda: lambda: cnd.median_filter(cx, k, mode="nearest")
    yield "NPP", lambda: npp.median(x, k)


def dilate(job: Job) -> Peers:
    x, k = rand(job.shape), job.params["size"]
    cx = cp.from_dlpack(x)

    def pool(a: torch.Tensor, height: int, width: int) -> torch.Tensor:
        return F.max_pool2d(a, (height, width), 1, (height // 2, width // 2))

    yield "CuPy ndimage", lambda: lambda: cnd.maximum_filter(cx, k, mode="nearest")
    yield "PyTorch max_pool", lambda: lambda: pool(pool(x[None], k, 1), 1, k)[0]
    yield "NPP", lambda: npp.dilate(x, k)


def iir(job: Job) -> Peers:
    x, sections = cp.from_dlpack(rand(job.shape)), cp.from_dlpack(setup_of(job))
    yield "CuPy sosfilt", lambda: lambda: csig.sosfilt(sections, x)


def resample(job: Job) -> Peers:
    x, taps = cp.from_dlpack(rand(job.shape)), cp.from_dlpack(setup_of(job))
    up, down = job.params["up"], job.params["down"]
    yield "CuPy upfirdn", lambda: lambda: csig.upfirdn(taps, x, up, down)


def spectrogram(job: Job) -> Peers:
    args = rand(job.shape), setup_of(job), job.params["hop"]
    yield "PyTorch", lambda: lambda: power_spectra(*args)
    yield "torch.compile", lambda: compiled(power_spectra, *args)
