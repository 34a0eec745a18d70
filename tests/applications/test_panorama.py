"""A panorama from snapshots that barely overlap."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from examples.motions import grey
from examples.panorama import run


def test_textured_snapshots_are_placed_exposed_and_blended(device):
    snapshots = run.shoot(grey(data.immunohistochemistry()))
    found = snapshots.join(device)
    assert snapshots.errors(found).max() < 0.25
    gains = found["exposures"] / snapshots.exposures
    np.testing.assert_allclose(gains, gains.mean(), rtol=0.01)

    corner = run.MARGIN + snapshots.offsets.mean((0, 1))
    points = np.indices(found["picture"].shape) + corner[:, None, None]
    scene = ndimage.map_coordinates(snapshots.scene, points, order=5)
    differences = (found["picture"] * gains.mean() - scene)[4:-4, 4:-4]
    assert np.median(abs(differences)) < run.NOISE


@pytest.mark.parametrize("photograph", ["astronaut", "camera", "brick"])
def test_what_is_trusted_lies_within_a_quarter_pixel(device, photograph):
    for seed in range(3):
        snapshots = run.shoot(grey(getattr(data, photograph)()), seed)
        errors = snapshots.errors(snapshots.join(device))
        assert np.isfinite(errors).sum() >= 4
        assert np.nanmax(errors) < 0.25


@pytest.mark.parametrize("texture", ["clipped", "flat", "stripes"])
def test_a_pair_with_too_little_texture_is_reported(device, texture):
    scene = grey(data.immunohistochemistry())
    stripes = 0.5 + 0.2 * np.sin(np.arange(200) ** 1.3 / 9)[:, None]
    scene[160:360, 150:200] = {"clipped": 2, "flat": 0.5, "stripes": stripes}[texture]
    snapshots = run.shoot(scene)
    found = snapshots.join(device)
    assert not found["trusted_across"][1, 0]
    assert snapshots.errors(found).max() < 0.25
