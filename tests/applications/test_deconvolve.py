"""Richardson-Lucy deconvolution of a volume."""

import numpy as np

from examples.deconvolve import run


def test_a_volume_is_restored_as_by_scipy(device):
    truth, psf = run.specimen(16, 80), run.spread(4)
    observed = run.observe(truth, psf)
    expected = observed.astype(float)
    for _ in range(20):
        expected *= run.blur(observed / run.blur(expected, psf), np.flip(psf))

    restored = run.restore(observed, psf, 20, device)
    np.testing.assert_allclose(restored, expected, rtol=1e-3)
    assert run.distance(restored, truth) < 0.7 * run.distance(observed, truth)
