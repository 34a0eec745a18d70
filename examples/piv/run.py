"""Particle image velocimetry, with the stars of the Hubble deep field for particles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage import data

from examples import harness
from examples.harness import Array
from examples.motions import centred_points, grey, moved

PROGRAM = Path(__file__).with_name("piv.dsp")
SIZE, STEP, REACH = 32, 16, 8


@dataclass(frozen=True)
class Velocimetry:
    image: Array
    centres: Array  # of the windows, from the image's centre
    shifts: Array
    matches: Array

    @property
    def errors(self) -> Array:
        return np.asarray(abs(self.shifts - vortex(self.centres)))


def vortex(points: Array) -> Array:
    """Lamb and Oseen's. The fastest particles move 6 pixels, at 224 pixels from the centre."""
    radii = points / 200
    return np.asarray(9.4j * -np.expm1(-(abs(radii) ** 2)) / radii.conj())


def measure(device: str) -> Velocimetry:
    first = grey(data.hubble_deep_field())
    params = {"size": SIZE, "step": STEP, "reach": REACH}
    found = harness.run(
        PROGRAM, device=device, params=params, first=first, second=moved(first, vortex)
    )
    rows, columns = np.indices(found["u"].shape)
    corners = centred_points(first.shape)[REACH + STEP * rows, REACH + STEP * columns]
    centres = corners + (1 + 1j) * (SIZE - 1) / 2
    return Velocimetry(first, centres, found["u"] + 1j * found["v"], found["match"])


def application(device: str) -> Figure:
    """Measures a vortex in a field of stars."""
    result = measure(device)
    errors = result.errors
    print(f"{errors.size} windows; the worst match is {result.matches.min():.2f}")
    print(f"Error in pixels: mean {errors.mean():.3f}, greatest {errors.max():.3f}")

    figure = Figure(figsize=(5, 4.4), dpi=80, layout="constrained")
    axes = figure.subplots()
    axes.imshow(result.image, cmap="gray_r")
    points = result.centres[::2, ::2] - centred_points(result.image.shape)[0, 0]
    shifts = result.shifts[::2, ::2]
    axes.quiver(points.real, points.imag, shifts.real, shifts.imag, angles="xy", color="tab:red")
    axes.set_axis_off()
    return figure


if __name__ == "__main__":
    harness.main(application)
