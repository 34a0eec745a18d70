"""The libraries that are worth trying on running sums, the radar and the stream."""

import cupy as cp
import cupyx.scipy.signal as csig
import torch
import torch.nn.functional as F

from jobs import Job
from peers.timing import Peers, on_gpu, rand


def cumsum(job: Job) -> Peers:
    x = on_gpu(job, "x")
    same = cp.from_dlpack(x)
    yield "PyTorch (CUB)", lambda: lambda: x.cumsum(0)
    yield "CuPy (CUB)", lambda: lambda: cp.cumsum(same)


def radar(job: Job) -> Peers:
    """With the program's defaults. It gives the powers of the detections."""
    guard, training, false_alarms, most = 2, 16, 1e-6, 1024
    echoes, cells = on_gpu(job, "echoes"), job.data["N"]
    size = -(-(cells + job.window["K"]) // 1024) * 1024
    spectrum = torch.fft.fft(on_gpu(job, "chirp"), size).conj().resolve_conj()
    factor, reach = training * (false_alarms ** (-1 / (2 * training)) - 1), guard + training

    def detect() -> torch.Tensor:
        power = torch.fft.ifft(torch.fft.fft(echoes, size) * spectrum)[:, :cells].abs().square()
        means = F.avg_pool1d(F.pad(power, (reach, reach), "reflect"), training, 1)
        is_target = power > factor * (means[:, :cells] + means[:, -cells:])
        pulses, ranges = torch.nonzero(is_target)[:most].T
        return power[pulses, ranges]

    yield "PyTorch", lambda: detect


def stream(job: Job) -> Peers:
    """With the program's defaults. The envelope is a running maximum of tilted logarithms."""
    ceiling, release = 0.5, 2400
    channels, length = job.shape
    taps, sections = on_gpu(job, "taps").flip(0), cp.from_dlpack(on_gpu(job, "sections"))
    block, history, level = rand(job.shape), rand((channels, len(taps) - 1)), rand((channels, 1))
    delays = cp.zeros((len(sections), channels, 4), cp.float32)  # CuPy's state is in direct form I
    tilt = torch.arange(length + 1, device="cuda") / release

    def filter_block() -> torch.Tensor:
        low = F.conv1d(torch.cat([history, block], 1)[:, None], taps[None, None])[:, 0]
        clean = torch.from_dlpack(csig.sosfilt(sections, cp.from_dlpack(low), zi=delays)[0])
        peaks = (torch.cat([level, clean.abs()], 1).log() + tilt).cummax(1).values
        return clean * (ceiling / (peaks - tilt)[:, 1:].exp().clamp(min=ceiling))

    yield "PyTorch and CuPy", lambda: filter_block
