"""Cuts photographs into jittered, unevenly exposed and noisy snapshots, and joins them again."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import data

from examples import harness
from examples.harness import Array
from examples.motions import grey

PROGRAM = Path(__file__).with_name("panorama.dsp")
PHOTOGRAPHS = ["immunohistochemistry", "astronaut", "camera"]
COUNT, SIDE, OVERLAP = 3, 176, 13
JITTER = 2  # pixels, so that neighbours share 5 to 10% of a side
MARGIN = 5  # of the photograph, around the grid
NOISE = 0.01  # of white


@dataclass(frozen=True)
class Shoot:
    scene: Array
    tiles: Array
    offsets: Array  # y and x of each tile
    exposures: Array

    def join(self, device: str) -> dict[str, Array]:
        return harness.run(PROGRAM, device=device, tiles=self.tiles)

    def errors(self, found: dict[str, Array]) -> Array:
        """How far each tile lies from its place, or NaN if no trusted pair ties it to the most."""
        ties = np.zeros((2 * COUNT - 1, 2 * COUNT - 1), bool)
        ties[::2, ::2] = True
        ties[::2, 1::2], ties[1::2, ::2] = found["trusted_across"], found["trusted_down"]
        groups = ndimage.label(ties)[0][::2, ::2]
        is_tied = groups == np.bincount(groups.ravel()).argmax()
        errors = found["offsets"] - self.offsets
        return np.where(is_tied, np.linalg.norm(errors - errors[is_tied].mean(0), axis=2), np.nan)


def shoot(scene: Array, seed: int = 0) -> Shoot:
    """With 256 grey levels; the brightest parts are clipped."""
    random = np.random.default_rng(seed)
    offsets = random.uniform(-JITTER, JITTER, (COUNT, COUNT, 2))
    exposures = random.uniform(0.7, 1.15, (COUNT, COUNT))
    corners = MARGIN + (SIDE - OVERLAP) * np.indices(exposures.shape) + offsets.transpose(2, 0, 1)
    points = corners[..., None, None] + np.indices((SIDE, SIDE))[:, None, None]
    light = ndimage.map_coordinates(scene, points, order=5) * exposures[..., None, None]
    tiles = np.round(255 * random.normal(light, NOISE).clip(0, 1)) / 255
    return Shoot(scene, tiles.astype(np.float32), offsets, exposures)


def application(device: str) -> Figure:
    """Joins snapshots of three photographs, and reports the pairs that have too little texture."""
    figure = Figure(figsize=(7.5, 5), dpi=80, layout="constrained")
    for photograph, (above, below) in zip(PHOTOGRAPHS, figure.subplots(2, 3).T):
        snapshots = shoot(grey(getattr(data, photograph)()))
        found = snapshots.join(device)
        errors = snapshots.errors(found)
        print(f"{photograph}: {np.isfinite(errors).sum()} tiles within {np.nanmax(errors):.3f} px")
        above.imshow(np.hstack(list(np.hstack(list(snapshots.tiles)))), cmap="gray", vmin=0, vmax=1)
        below.imshow(found["picture"], cmap="gray", vmin=0, vmax=1)
        for name, step in ("trusted_across", (0, 1)), ("trusted_down", (1, 0)):
            for first in np.argwhere(~found[name]):
                print(f"  too little texture between tiles {first} and {first + step}")
                above.plot(*(SIDE * (first + (1 + np.array(step)) / 2))[::-1], "rx")
    for axes in figure.axes:
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    harness.main(application)
