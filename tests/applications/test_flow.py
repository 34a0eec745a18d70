"""Optical flow and particle image velocimetry."""

import numpy as np
import pytest
from skimage import data

from examples.flow import run
from examples.motions import grey
from examples.piv import run as piv


@pytest.mark.parametrize(("photograph", "motion"), list(zip(run.PHOTOGRAPHS, run.MOTIONS)))
def test_known_motions_are_found_within_a_tenth_of_a_pixel(device, photograph, motion):
    *_, error = run.track(grey(getattr(data, photograph)()), motion, device)
    assert error < 0.1


def test_the_stereo_pair_is_no_worse_than_by_scikit_image(device):
    left, right, truth = run.stereo_pair()
    ours = run.stereo_errors(run.flow(left, right, device), truth)
    theirs = run.stereo_errors(run.ilk(left, right), truth)
    assert all(ours[measure] <= theirs[measure] for measure in theirs)


def test_particles_trace_the_vortex(device):
    errors = piv.measure(device).errors
    assert errors.mean() < 0.2
    assert errors.max() < 1


@pytest.mark.gpu
@pytest.mark.usefixtures("autogpu")
def test_the_size_of_the_benchmark_is_as_accurate():
    before = np.pad(grey(data.astronaut()), [(0, 1080 - 512), (0, 1920 - 512)], "symmetric")
    *_, error = run.track(before, "rotation", "cuda")
    assert error < 0.1
