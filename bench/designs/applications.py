"""The data of the panorama, the deconvolution and the kinetic models, as the examples make it."""

import numpy as np

from command import Array
from examples.deconvolve.run import blur, specimen, spread
from examples.kinetics.run import Experiment, scatter
from examples.kinetics.schemes import SCHEMES, VOLTS
from images import photograph
from jobs import Job


def tiles(job: Job) -> Array:
    """Of a textured scene, at whole offsets, unevenly exposed and noisy."""
    rows, columns, height, width = job.shape
    overlap, jitter = job.params["overlap"], job.params["reach"] // 2
    scene = photograph("gravel", (rows * height, columns * width)) / 255
    random = np.random.default_rng(0)

    def tile(row: int, column: int) -> Array:
        y, x = np.multiply([row, column], [height - overlap, width - overlap])
        y, x = (start + random.integers(2 * jitter) for start in (y, x))
        return random.normal(random.uniform(0.6, 1) * scene[y : y + height, x : x + width], 0.01)

    return np.array([[tile(row, column) for column in range(columns)] for row in range(rows)])


def psf(job: Job) -> Array:
    return spread(job.window["KD"] // 2)


def observed(job: Job) -> Array:
    return blur(specimen(job.data["D"], job.data["H"]), psf(job))


def moves(job: Job) -> Array:
    return SCHEMES[job.window["S"]].moves.astype(float)


def conducts(job: Job) -> Array:
    return SCHEMES[job.window["S"]].conducts.astype(float)


def volts(job: Job) -> Array:
    return VOLTS


def candidates(job: Job) -> Array:
    return scatter(SCHEMES[job.window["S"]], job.data["C"], np.random.default_rng(0))


def trace(job: Job) -> Array:
    return Experiment(SCHEMES[job.window["S"]], job.data["T"]).record(np.random.default_rng(0))
