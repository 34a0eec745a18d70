"""Blurs a volume of galaxies as a microscope would, counts its photons, and restores it."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage, signal
from skimage import data

from examples import harness
from examples.harness import Array
from examples.motions import grey

PROGRAM = Path(__file__).with_name("deconvolve.dsp")
PHOTONS = 5000  # from a white voxel


def specimen(depth: int, side: int) -> Array:
    """A corner of the Hubble deep field, with each galaxy at a depth of its own."""
    sky = grey(data.hubble_deep_field())[:side, :side]
    galaxies, count = ndimage.label(sky > 0.15)
    depths = np.random.default_rng(0).uniform(2, depth - 3, count + 1)[galaxies]
    profile = np.exp(-((np.arange(depth)[:, None, None] - depths) ** 2))
    return np.asarray(PHOTONS * (0.01 + sky * (galaxies > 0) * profile))


def spread(radius: int) -> Array:
    """A Gaussian beam, which widens away from its focus. It is not separable."""
    z, y, x = np.indices([2 * radius + 1] * 3) / radius - 1
    area = 0.05 + 0.3 * z**2
    beam = np.exp(-(x**2 + y**2) / (2 * area) - z**2) / area
    return np.asarray(beam / beam.sum())


def blur(volume: Array, psf: Array) -> Array:
    return np.asarray(signal.fftconvolve(np.pad(volume, len(psf) // 2, "symmetric"), psf, "valid"))


def observe(volume: Array, psf: Array) -> Array:
    return np.random.default_rng(1).poisson(blur(volume, psf)).astype(np.float32)


def restore(observed: Array, psf: Array, rounds: int, device: str) -> Array:
    params = {"rounds": rounds}
    return harness.run(PROGRAM, device=device, params=params, observed=observed, psf=psf)[
        "restored"
    ]


def distance(volume: Array, truth: Array) -> float:
    return float(np.linalg.norm(volume - truth) / np.linalg.norm(truth))


def application(device: str) -> Figure:
    """Restores a blurred volume by Richardson and Lucy's iteration."""
    truth, psf = specimen(32, 160), spread(5)
    observed = observe(truth, psf)
    volumes = {"Truth": truth, "Observed": observed, "Restored": restore(observed, psf, 50, device)}
    figure = Figure(figsize=(7.5, 3.3), dpi=80, layout="constrained")
    panels = figure.subplots(2, 3, height_ratios=[5, 1]).T
    for (name, volume), (above, beside) in zip(volumes.items(), panels):
        print(f"{name}: relative error {distance(volume, truth):.2f}")
        above.set_title(name)
        for axis, axes in enumerate((above, beside)):
            axes.imshow(np.sqrt(volume.max(axis) / PHOTONS), cmap="magma", vmin=0.1, vmax=0.9)
            axes.set_axis_off()
    return figure


if __name__ == "__main__":
    harness.main(application)
