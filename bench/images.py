"""Images on which correlation coefficients are hard to get right, or to get quickly."""

import functools
from collections.abc import Callable
from importlib import resources

import numpy as np
from PIL import Image

from command import Array

type Shape = tuple[int, int]

PHOTOGRAPHS = ("camera", "astronaut", "coffee")


@functools.lru_cache(1)
def noise(shape: Shape) -> Array:
    return np.random.default_rng(1).standard_normal(shape, np.float32)


def uniform(shape: Shape) -> Array:
    return np.random.default_rng(2).random(shape, np.float32)


def photograph(name: str, shape: Shape) -> Array:
    """One that comes with scikit-image, in 8-bit grey, tiled."""
    with (resources.files("skimage") / "data" / f"{name}.png").open("rb") as file:
        grey = np.asarray(Image.open(file).convert("L"))
    return np.tile(grey, np.array(shape) // grey.shape + 1)[: shape[0], : shape[1]]


def middle(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Of the image, or of its first photograph if it is large."""
    return tuple(min(n, 512) // 2 for n in shape)


def cut(image: Array, window: tuple[int, ...]) -> Array:
    starts = [at - k // 2 for at, k in zip(middle(image.shape), window)]
    return image[tuple(slice(start, start + k) for start, k in zip(starts, window))]


def chequer(shape: Shape, side: int) -> Array:
    rows, columns = (np.arange(n) // side % 2 == 0 for n in shape)
    return np.asarray(np.equal.outer(rows, columns))


def across(shape: Shape) -> Array:
    """From 0 at the left edge to 1 at the right."""
    return np.arange(shape[1]) / shape[1]


def hot_pixels(shape: Shape, value: float) -> Array:
    hot = uniform(shape) < 1e-4
    hot[middle(shape)] = True
    return np.where(hot, value, noise(shape))


def fading_bursts(shape: Shape) -> Array:
    """The noise between the bursts fades through the threshold of the trust test."""
    rows, columns = np.indices(shape, sparse=True)
    bursts = 10 * np.cos(np.pi * (0.375 * columns + 0.125 * rows)) * chequer(shape, 50)
    return np.asarray(bursts + noise(shape) * 10 ** (-4 * across(shape)))


IMAGES: dict[str, Callable[[Shape], Array]] = {
    "uniform noise": uniform,
    "offset 4000": lambda shape: noise(shape) + 4000,
    "offset 60000": lambda shape: noise(shape) + 60000,
    "gain 1e-5": lambda shape: uniform(shape) * 1e-5,
    "gain 1e-40": lambda shape: uniform(shape) * 1e-40,
    "gain 3e38": lambda shape: (2 * uniform(shape) - 1) * 3e38,
    "one step": lambda shape: noise(shape) + 1000 * (across(shape) >= 0.5),
    "steps everywhere": lambda shape: noise(shape) + np.float32(1000) * chequer(shape, 100),
    "ramp": lambda shape: noise(shape) + 1e5 * across(shape),
    "flat areas": lambda shape: np.where(chequer(shape, 128), 0.37, uniform(shape)),
    "last-bit ripples": lambda shape: 1 + 2**-23 * (noise(shape) > 1),
    "hot pixels": lambda shape: hot_pixels(shape, 6e4),
    "hot pixels of 1e30": lambda shape: hot_pixels(shape, 1e30),
    "saturated patches": lambda shape: np.where(chequer(shape, 128), 65535, 100 + noise(shape)),
    "fading bursts": fading_bursts,
    **{name: functools.partial(photograph, name) for name in PHOTOGRAPHS},
}


def make_image(name: str, shape: Shape) -> Array:
    return IMAGES[name](shape).astype(np.float32, copy=False)
