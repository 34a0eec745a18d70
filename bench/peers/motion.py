"""Optical flow and particle image velocimetry in PyTorch, as examples/flow and examples/piv."""

import math

import torch
import torch.nn.functional as F
from numpy.polynomial.hermite_e import hermeval
from torch import Tensor

from jobs import Job
from peers.timing import Peers, on_gpu

LEVELS, ROUNDS, ORDER, ORIENTATIONS = 6, 2, 4, 8
SIGMA, WINDOW, NOISE, DAMPING = 1.25, 4.0, 0.001, 0.001
SIZE, STEP, REACH = 32, 16, 8


def gaussian(sigma: float, order: int = 0) -> Tensor:
    """Taps for a correlation."""
    radius = math.floor(4 * sigma + 0.5)
    t = torch.arange(-radius, radius + 1, dtype=torch.float64) / sigma
    bell = torch.exp(-0.5 * t**2)
    return bell / bell.sum() * torch.tensor(hermeval(t.numpy(), [0] * order + [1])) / sigma**order


def mirrored(x: Tensor, amount: int, axes: tuple[int, ...] = (-2, -1)) -> Tensor:
    """With a symmetric border, which F.pad lacks."""
    for axis in axes:
        first, last = x.narrow(axis, 0, amount), x.narrow(axis, -amount, amount)
        x = torch.cat([first.flip(axis), x, last.flip(axis)], axis)
    return x


def separable(x: Tensor, columns: Tensor, rows: Tensor, stride: int = 1) -> Tensor:
    """A filter for each plane of the result, with whole windows only."""
    x = F.conv2d(x, rows[:, None, None], stride=(1, stride), groups=len(x))
    return F.conv2d(x, columns[:, None, :, None], stride=(stride, 1), groups=len(x))


class Flow:
    def __init__(self, device: torch.device) -> None:
        def on_device(rows: list[Tensor]) -> Tensor:
            return torch.stack(rows).to(device, torch.float32)

        angles = torch.arange(ORIENTATIONS, dtype=torch.float64) * math.pi / ORIENTATIONS
        cos, sin = angles.cos(), angles.sin()
        terms = [math.comb(ORDER, j) * cos ** (ORDER - j) * sin**j for j in range(ORDER + 1)]
        self.steering = on_device(terms)
        self.taps = on_device([gaussian(SIGMA, j) for j in range(ORDER + 2)])
        self.window = on_device([gaussian(WINDOW)] * 5)
        self.binomial = on_device([torch.tensor([1, 4, 6, 4, 1]) / 16] * 2)

    def derivatives(self, x: Tensor, order: int) -> Tensor:
        taps = self.taps[: order + 1]
        return separable(mirrored(x[None], taps.shape[1] // 2), taps, taps.flip(0))

    def steered(self, basis: Tensor) -> Tensor:
        return torch.tensordot(self.steering, basis, ([0], [0]))

    def refine(self, frames: Tensor, flow: Tensor) -> Tensor:
        (a, b), (u, v) = frames, flow
        y, x = (torch.arange(extent, device=a.device) for extent in a.shape)
        grid = torch.stack([(x + u) * (2 / x[-1]) - 1, (y[:, None] + v) * (2 / y[-1]) - 1], -1)
        moved = F.grid_sample(b[None, None], grid[None], "bilinear", "border", True)[0, 0]
        slopes = self.derivatives((a + moved) / 2, ORDER + 1)
        gx, gy = self.steered(slopes[:-1]), self.steered(slopes[1:])
        gt = self.steered(self.derivatives(moved - a, ORDER))
        weight = 1 / (gx**2 + gy**2 + gt**2 + NOISE**2)
        wx, wy, motion = weight * gx, weight * gy, gx * u + gy * v - gt
        terms = (wx, gx, 1), (wx, gy, 0), (wy, gy, 1), (wx, motion, u), (wy, motion, v)
        sums = torch.stack([(p * q).sum(0) + DAMPING * prior for p, q, prior in terms])
        padded = F.pad(sums, [self.window.shape[1] // 2] * 4)
        xx, xy, yy, xt, yt = separable(padded, self.window, self.window)
        return torch.stack([yy * xt - xy * yt, xx * yt - xy * xt]) / (xx * yy - xy**2)

    def expanded(self, coarse: Tensor, height: int, width: int) -> Tensor:
        taps = 2 * self.binomial
        x = F.conv_transpose2d(mirrored(coarse, 1), taps[:, None, None], stride=(1, 2), groups=2)
        x = F.conv_transpose2d(x, taps[:, None, :, None], stride=(2, 1), groups=2)
        return x[:, 4 : 4 + height, 4 : 4 + width]

    def __call__(self, frames: Tensor, levels: int = LEVELS) -> Tensor:
        if levels == 1:
            flow = torch.zeros_like(frames)
        else:
            reduced = separable(mirrored(frames, 2), self.binomial, self.binomial, stride=2)
            flow = 2 * self.expanded(self(reduced, levels - 1), *frames.shape[1:])
        for _ in range(ROUNDS):
            flow = self.refine(frames, flow)
        return flow


def pearson(surroundings: Tensor, windows: Tensor) -> Tensor:
    """Of each window with its own surroundings. The products are by FFT."""
    shape = surroundings.shape[-2:]
    surroundings = surroundings - surroundings.mean((-2, -1), keepdim=True)
    windows = windows - windows.mean((-2, -1), keepdim=True)
    spectra = torch.fft.rfft2(surroundings) * torch.fft.rfft2(windows, shape).conj()
    products: Tensor = torch.fft.irfft2(spectra, shape)[..., : 2 * REACH + 1, : 2 * REACH + 1]

    def means(x: Tensor) -> Tensor:
        return F.avg_pool2d(F.avg_pool2d(x, (SIZE, 1), 1), (1, SIZE), 1)

    variances = means(surroundings**2) - means(surroundings) ** 2
    return products / (SIZE * (variances * (windows**2).sum((-2, -1), keepdim=True)).sqrt())


def velocimetry(first: Tensor, second: Tensor) -> Tensor:
    def frames(x: Tensor, size: int) -> Tensor:
        return x.unfold(0, size, STEP).unfold(1, size, STEP)

    side = 2 * REACH + 1
    windows = frames(first[REACH:-REACH, REACH:-REACH], SIZE)
    scores = pearson(frames(second, SIZE + 2 * REACH), windows).flatten(2)
    best = scores.argmax(2, keepdim=True)
    i, j = best // side, best % side

    def level(di: int, dj: int) -> Tensor:
        at = (i + di).clamp(0, side - 1) * side + (j + dj).clamp(0, side - 1)
        return scores.gather(2, at).clamp(min=0.01).log()

    def top(di: int, dj: int) -> Tensor:
        before, after = level(0, 0) - level(-di, -dj), level(0, 0) - level(di, dj)
        return (before - after) / (2 * (before + after)).clamp(min=1e-6)

    return torch.stack([j - REACH + top(0, 1), i - REACH + top(1, 0)])[..., 0]


def frames_of(job: Job) -> Tensor:
    return torch.stack([on_gpu(job, name) for name in job.designs])


def flow(job: Job) -> Peers:
    frames = frames_of(job)
    find_flow = Flow(frames.device)
    yield "PyTorch", lambda: lambda: find_flow(frames)


def piv(job: Job) -> Peers:
    first, second = frames_of(job)
    yield "PyTorch", lambda: lambda: velocimetry(first, second)
