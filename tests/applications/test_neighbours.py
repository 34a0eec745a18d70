"""The nearest neighbours are those of float64 brute force, up to ties."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data
from sklearn.datasets import load_digits

from examples.neighbours import run


@pytest.mark.parametrize("offset", [0, 1e6])
def test_digits_have_the_very_neighbours_of_brute_force(device, offset):
    """Their distances are whole numbers, so even the ties must fall alike."""
    points, queries = np.split(load_digits().data + offset, [run.KNOWN])
    found, exact = run.search(points, queries, 32, device), run.brute_force(points, queries, 32)
    np.testing.assert_array_equal(found, exact)


def test_patches_in_far_clusters_with_duplicates_and_nan(device):
    patches = sliding_window_view(data.camera() / 255, (8, 8))[::3, ::3].reshape(-1, 64)
    patches = (patches + 3000 * (np.arange(len(patches)) % 3)[:, None]).astype(np.float32)
    points, queries = np.concatenate([patches[1::2], patches[1::20]]), patches[::140].copy()
    points[::50, 7] = np.nan
    queries[5, 0] = np.nan
    distances, indices = run.search(points, queries, 32, device)

    exact = run.brute_force(points, queries, 32)[0]
    np.testing.assert_allclose(distances, exact, rtol=1e-6)
    of_indices = np.sum((queries[:, None].astype(float) - points[indices]) ** 2, axis=-1)
    np.testing.assert_allclose(of_indices, exact, rtol=1e-6)
    assert all(len(set(row)) == 32 for row in indices)
    assert list(indices[5]) == list(range(32))
