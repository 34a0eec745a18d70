"""The deconvolution and the panorama in PyTorch."""

import torch
import torch.nn.functional as F
from torch import Tensor

from jobs import Job
from peers.motion import gaussian, mirrored, separable
from peers.timing import Peers, on_gpu


def deconvolve(job: Job) -> Peers:
    """By cuFFT with a cached spectrum, of a volume that is padded to a multiple of 16."""
    observed, psf = on_gpu(job, "observed"), on_gpu(job, "psf")
    radius = len(psf) // 2
    size = [-(-(extent + 2 * radius) // 16) * 16 for extent in job.shape]
    spectra = [torch.fft.rfftn(taps, size) for taps in (psf, psf.flip(0, 1, 2))]
    inside = tuple(slice(2 * radius, 2 * radius + extent) for extent in job.shape)

    def blur(x: Tensor, spectrum: Tensor) -> Tensor:
        product = torch.fft.rfftn(mirrored(x, radius, (0, 1, 2)), size) * spectrum
        blurred: Tensor = torch.fft.irfftn(product, size)
        return blurred[inside]

    def restore() -> Tensor:
        estimate = observed
        for _ in range(job.params["rounds"]):
            ratio = observed / blur(estimate, spectra[0]).clamp(min=1e-12)
            estimate = estimate * blur(ratio, spectra[1])
        return estimate

    yield "PyTorch", lambda: restore


def total(x: Tensor) -> Tensor:
    return x.sum((1, 2), keepdim=True)


def usable(x: Tensor) -> Tensor:
    return (F.max_pool2d(F.pad(x, [2] * 4, value=1), 5, 1) < 1).float()


def sampled(images: Tensor, y: Tensor, x: Tensor, mode: str, border: str = "zeros") -> Tensor:
    """Each of [images, planes, height, width] at coordinates of its own."""
    height, width = images.shape[2:]
    grid = torch.stack(torch.broadcast_tensors(x / (width - 1), y / (height - 1)), -1)
    return F.grid_sample(images, 2 * grid - 1, mode, border, align_corners=True)


class Panorama:
    """As examples/panorama with its defaults. The masked correlations are by FFT."""

    def __init__(self, overlap: int, reach: int) -> None:
        self.overlap, self.reach = overlap, reach
        self.bell, self.slope, self.wide = (
            gaussian(*form).float().cuda() for form in ((1,), (1, 1), (2,))
        )

    @staticmethod
    def filtered(x: Tensor, columns: Tensor, rows: Tensor) -> Tensor:
        taps = (own.expand(len(x), -1) for own in (columns, rows))
        return separable(mirrored(x, len(rows) // 2), *taps)

    def planes(self, x: Tensor) -> Tensor:
        """The strip itself, blurred, and its slopes."""
        forms = (self.bell, self.bell), (self.slope, self.bell), (self.bell, self.slope)
        return torch.stack([x, *(self.filtered(x, *form) for form in forms)], 1)

    def scores(self, a: Tensor, b: Tensor, a_mask: Tensor, b_mask: Tensor) -> Tensor:
        reach = self.reach
        a, b = (x[:, 1] - self.filtered(x[:, 0], self.wide, self.wide) for x in (a, b))
        left = F.pad(
            torch.stack([a_mask, a_mask * a, a_mask * a * a]), [0, 2 * reach, reach, reach]
        )
        size = left.shape[2:]
        right = torch.fft.rfft2(torch.stack([b_mask, b_mask * b, b_mask * b * b]), size).conj()
        products = torch.fft.rfft2(left)[[0, 1, 0, 2, 0, 1]] * right[[0, 0, 1, 0, 2, 1]]
        n, x, t, xx, tt, xt = torch.fft.irfft2(products, size)[
            ..., : 2 * reach + 1, : 2 * reach + 1
        ]
        scores: Tensor = (n * xt - x * t) / ((n * xx - x * x) * (n * tt - t * t)).sqrt()
        return scores

    def match(self, left: Tensor, right: Tensor) -> Tensor:
        reach, band = self.reach, self.overlap + self.reach
        a, b = (self.planes(x.flatten(0, 1)) for x in (left[..., -band:], right[..., :band]))
        a_mask, b_mask = usable(a[:, 0]), usable(b[:, 0])
        scores = self.scores(a, b, a_mask, b_mask)
        best, at = (x[:, None, None] for x in scores.flatten(1).max(1))
        shifts = torch.arange(2 * reach + 1, device="cuda")
        i, j = at // len(shifts), at % len(shifts)
        is_far = torch.maximum((shifts[:, None] - i).abs(), (shifts - j).abs()) > 1
        is_clear = 1 - scores.where(is_far, -1).amax((1, 2), True) > 1.5 * (1 - best)

        ys, xs = (torch.arange(extent, device="cuda") for extent in b.shape[2:])
        dy, dx = (i - reach).float(), j.float()
        for _ in range(3):
            w = b_mask * sampled(a_mask[:, None], ys[:, None] + dy, xs + dx, "nearest")[:, 0]
            moved = sampled(a, ys[:, None] + dy, xs + dx, "bicubic")
            gain = total(w * b[:, 0]) / total(w * moved[:, 0])
            _, blurred, ay, ax = (gain[:, None] * moved).unbind(1)
            misfit, by, bx = b[:, 1] - blurred, w * b[:, 2], w * b[:, 3]
            yy, xy, xx = total(by * ay), total(by * ax + bx * ay) / 2, total(bx * ax)
            y, x, determinant = total(by * misfit), total(bx * misfit), xx * yy - xy**2
            dy, dx = dy + (xx * y - xy * x) / determinant, dx + (yy * x - xy * y) / determinant
        variance = 4 * torch.pi * total(w * misfit**2) / total(w) * (xx + yy) / determinant
        is_trusted = is_clear & (variance < 0.08**2) & (torch.hypot(dy - i + reach, dx - j) < 1.5)
        row = torch.cat([dy, dx - reach, gain.log(), 0.08**2 / (variance + 0.02**2)], 2)
        return row.where(is_trusted, 0)[:, 0]

    def fit(self, tiles: Tensor) -> Tensor:
        across = self.match(tiles[:, :-1], tiles[:, 1:])
        pairs = torch.cat([across, self.match(tiles[:-1].mT, tiles[1:].mT)[:, [1, 0, 2, 3]]])
        one = torch.eye(tiles.shape[0] * tiles.shape[1], device="cuda")
        ids = one.unflatten(0, tiles.shape[:2])
        links = torch.cat([ids.diff(dim=axis).flatten(0, 1) for axis in (1, 0)])
        weighted = (pairs[:, 3:] * links).T
        fit: Tensor = torch.linalg.solve_ex(
            weighted @ links + 0.001 * one, weighted @ pairs[:, :3]
        )[0]
        return fit

    def __call__(self, tiles: Tensor) -> Tensor:
        """Each tile is moved onto the whole pixels, and the weighted tiles are folded together."""
        dy, dx, exposures = self.fit(tiles).T[..., None, None]
        rows, columns, height, width = tiles.shape
        y = torch.arange(-self.reach, height + self.reach, device="cuda")[:, None] - dy
        x = torch.arange(-self.reach, width + self.reach, device="cuda") - dx

        def fade(t: Tensor, side: int) -> Tensor:
            return torch.minimum(t, side - 1 - t).clamp(0.001, self.overlap) ** 2

        weights = fade(y, height) * fade(x, width)
        moved = sampled(tiles.flatten(0, 1)[:, None], y, x, "bicubic", "border")[:, 0]
        parts = torch.stack([weights * moved / exposures.exp(), weights]).flatten(2).mT
        steps = height - self.overlap, width - self.overlap
        size = rows * steps[0] + self.overlap, columns * steps[1] + self.overlap
        light, weight = F.fold(parts, size, moved.shape[1:], padding=self.reach, stride=steps)
        return light[0] / weight[0]


def panorama(job: Job) -> Peers:
    tiles, join = on_gpu(job, "tiles"), Panorama(job.params["overlap"], job.params["reach"])
    yield "PyTorch", lambda: lambda: join(tiles)
