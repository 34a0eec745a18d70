"""Every program in examples/, against SciPy."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, signal, stats

SLOPE = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
DISC = np.array([[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 0]], bool)
LOW_PASS = signal.butter(4, 0.2, output="sos").astype(np.float32)
IMAGE = {"image": [23, 37]}


def convolved(x, kernel):
    return {"out": signal.convolve(x, kernel, "same", "direct")}


def filter_bank(image, bank):
    return {"responses": [ndimage.correlate(image, kernel, mode="nearest") for kernel in bank]}


def unsharp(image, kernel):
    blurred = ndimage.convolve(image, kernel, mode="reflect")
    return {"sharp": np.clip(image + 1.5 * (image - blurred), 0, 255)}


def edges(image):
    gx, gy = (ndimage.correlate(image, k, mode="nearest") for k in (SLOPE, SLOPE.T))
    return {"strength": np.hypot(gx, gy), "direction": np.arctan2(gy, gx)}


def matched(x, template, mask=None):
    mask = np.ones(template.shape, bool) if mask is None else mask
    windows = np.lib.stride_tricks.sliding_window_view(x, template.shape)[..., mask]
    return {"scores": stats.pearsonr(windows, template[mask], axis=-1).statistic}


def blur(x, sigma):
    return ndimage.gaussian_filter(x, sigma, mode="constant")


def slopes(image):
    return (ndimage.correlate(image, k, mode="constant") for k in (SLOPE, SLOPE.T))


def harris(image):
    gx, gy = slopes(image)
    xx, xy, yy = (blur(product, 1) for product in (gx * gx, gx * gy, gy * gy))
    return {"response": xx * yy - xy**2 - 0.04 * (xx + yy) ** 2}


def lucas_kanade(before, after):
    (gx, gy), gt = slopes(before), after - before
    xx, xy, yy, xt, yt = (blur(p, 2) for p in (gx * gx, gx * gy, gy * gy, gx * gt, gy * gt))
    determinant = xx * yy - xy**2 + 1e-6
    return {"u": (xy * yt - yy * xt) / determinant, "v": (xy * xt - xx * yt) / determinant}


def steerable(image, bank):
    return {"strongest": np.max([ndimage.correlate(image, k, mode="constant") for k in bank], 0)}


def filtered(x, sections):
    return {"filtered": signal.sosfilt(sections, x)}


def resample(x, taps):
    return {"resampled": signal.upfirdn(taps, x, 160, 147)}


def spectrogram(x, window):
    frames = np.lib.stride_tricks.sliding_window_view(x, len(window))[::512]
    return {"power": np.abs(np.fft.rfft(frames * window)) ** 2}


# The judge of each program, and its arrays: a list is the shape of noise.
EXAMPLES = {
    "conv1d": (convolved, {"signal": [101], "kernel": [8]}),
    "conv2d": (convolved, {"image": [23, 37], "kernel": [4, 5]}),
    "conv3d": (convolved, {"volume": [7, 9, 11], "kernel": [3, 2, 3]}),
    "conv2d_batch": (lambda x, k: convolved(x, k[None]), {"images": [3, 9, 11], "kernel": [3, 4]}),
    "lcc1d": (matched, {"signal": [101], "template": [8]}),
    "lcc2d": (matched, {"image": [23, 37], "template": [4, 5]}),
    "lcc3d": (matched, {"volume": [7, 9, 11], "template": [3, 2, 3]}),
    "lcc2d_disc": (lambda x, t: matched(x, t, DISC), {"image": [13, 17], "template": [4, 4]}),
    "filter_bank": (filter_bank, {"image": [13, 17], "bank": [4, 3, 5]}),
    "unsharp": (unsharp, {"image": [13, 17], "kernel": [5, 3]}),
    "edges": (edges, IMAGE),
    "gauss2d": (lambda x: {"blurred": blur(x, 2)}, IMAGE),
    "gauss3d": (lambda x: {"blurred": blur(x, 2)}, {"volume": [7, 9, 19]}),
    "sharpen": (lambda x: {"sharp": x + 1.5 * (x - blur(x, 1))}, IMAGE),
    "harris": (harris, IMAGE),
    "lucas_kanade": (lucas_kanade, {"before": [23, 37], "after": [23, 37]}),
    "steerable": (steerable, {"image": [13, 17], "bank": [4, 3, 5]}),
    "box": (lambda x: {"blurred": ndimage.uniform_filter(x, 31, mode="constant")}, IMAGE),
    "median": (lambda x: {"filtered": ndimage.median_filter(x, 3, mode="nearest")}, IMAGE),
    "dilate": (lambda x: {"dilated": ndimage.maximum_filter(x, 15, mode="nearest")}, IMAGE),
    "cumsum": (lambda x: {"sums": np.cumsum(x)}, {"x": [9001]}),
    "matmul": (lambda a, b: {"out": a @ b}, {"a": [37, 21], "b": [21, 45]}),
    "iir": (filtered, {"signal": [1001], "sections": LOW_PASS}),
    "iir_channels": (filtered, {"signals": [3, 101], "sections": LOW_PASS}),
    "resample": (resample, {"signal": [301], "taps": [641]}),
    "spectrogram": (spectrogram, {"signal": [1700], "window": [64]}),
}

NAMES = sorted(path.stem for path in (Path(__file__).parents[2] / "examples").glob("*.dsp"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "device", ["reference", "cpu", "emulator", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def test_example_agrees_with_scipy(autogpu, name, device):
    judge, given = EXAMPLES[name]
    random = np.random.default_rng(1)
    arrays = {
        key: random.random(value, np.float32) - 0.5 if isinstance(value, list) else value
        for key, value in given.items()
    }
    for key, array in arrays.items():
        np.save(key, array)
    expected = judge(*(array.astype(float) for array in arrays.values()))

    files = [f"{key}={key}.npy" for key in arrays] + [f"-o{key}={key}.npy" for key in expected]
    autogpu(f"run {name}.dsp --device {device}", *files)
    for key, values in expected.items():
        result = np.load(f"{key}.npy")
        assert (result.dtype, result.shape) == (np.float32, np.shape(values))
        np.testing.assert_allclose(result, values, rtol=0, atol=1e-5 * np.abs(values).max())
