"""Photographs under known motions. A point is x + iy, and a shift is u + iv."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage import color, util

from examples.harness import Array

type Field = Callable[[Array], Array]  # the shift of each point, counted from the picture's centre


def grey(picture: Array) -> Array:
    """From 0 to 1."""
    return np.asarray(
        util.img_as_float32(color.rgb2gray(picture) if picture.ndim == 3 else picture)
    )


def centred_points(shape: tuple[int, ...]) -> Array:
    y, x = (np.arange(extent) - (extent - 1) / 2 for extent in shape)
    return np.asarray(x + 1j * y[:, None])


def moved(image: Array, field: Field) -> Array:
    """The next frame, by quintic splines. It has 256 grey levels, as from a camera."""
    points = centred_points(image.shape)
    origins = points
    for _ in range(8):  # solves origins + field(origins) = points
        origins = points - field(origins)
    origins = origins - points[0, 0]
    frame = ndimage.map_coordinates(image, [origins.imag, origins.real], order=5, mode="reflect")
    return np.asarray(np.round(255 * frame.clip(0, 1)) / 255, np.float32)
