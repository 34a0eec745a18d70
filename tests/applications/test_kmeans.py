"""From the same start, k-means gives the result of scikit-learn's Lloyd algorithm."""

import numpy as np
import pytest
from skimage import data
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances_argmin

from examples import harness
from examples.kmeans import run


@pytest.mark.parametrize("subject", ["digits", "colours"])
def test_labels_and_centres_are_those_of_scikit_learn(device, subject):
    points = load_digits().data if subject == "digits" else data.chelsea()[::3, ::3].reshape(-1, 3)
    start = run.first_centres(points, 20)
    centres, labels = run.cluster(points, start, device)
    their_centres, their_labels = run.by_scikit_learn(points, start)
    np.testing.assert_array_equal(labels, their_labels)
    np.testing.assert_allclose(centres, their_centres, rtol=1e-6, atol=1e-6)


def test_the_step_of_the_benchmark_is_right_in_whole(device):
    points = np.random.default_rng(1).random((20_000 if device == "cuda" else 3000, 128), "f4")
    start = np.concatenate([points[:1023], np.full((1, 128), 9, "f4")])  # the last gets no point
    step = run.PROGRAM.with_name("step.dsp")
    found = harness.run(step, device=device, points=points, start=start)

    labels = pairwise_distances_argmin(points.astype(float), start.astype(float))
    np.testing.assert_array_equal(found["labels"], labels)
    means = [points[labels == label].mean(axis=0, dtype=float) for label in range(1023)]
    np.testing.assert_allclose(found["centres"], [*means, start[-1]], rtol=1e-6)
