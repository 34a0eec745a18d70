"""Compares the blocks and the library with NumPy and SciPy. Each subject is one program."""

import functools
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal, special

RANDOM = np.random.default_rng(4)


def noise(*shape):
    """Numbers that f32 holds exactly."""
    return RANDOM.uniform(-1, 1, shape).astype(np.float32).astype(np.float64)


x, pair, image, volume = noise(301), noise(2, 150), noise(21, 34), noise(7, 8, 9)
z = noise(90) + 1j * noise(90)
taps, kernel = noise(12), noise(4, 5)
grey = RANDOM.integers(0, 256, (21, 34)).astype(np.uint8)
INPUTS = {"x": x, "pair": pair, "image": image, "volume": volume, "z": z, "grey": grey}
DECLARATIONS = """
input x: f32[N]
input pair: f32[C, M]
input image: f32[H, W]
input volume: f32[VD, VH, VW]
input z: c64[Z]
input grey: u8[H, W]
setup taps: f32[K]
setup kernel: f32[KH, KW]
"""
BORDERS = {"zero": "constant", "nearest": "nearest", "symmetric": "reflect"}
BORDERS |= {"reflect101": "mirror", "wrap": "wrap"}


def names(text):
    return text.split()


def pointwise():
    for name in names("sqrt exp exp2 expm1 log log2 log10 log1p cbrt arccosh"):
        yield f"{name}(x + 2)", getattr(np, name)(x + 2)
    for name in names("sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh sign"):
        yield f"{name}(x)", getattr(np, name)(x)
    for name in names("floor ceil round trunc"):
        yield f"{name}(4 * x)", getattr(np, name)(4 * x)
    for name in names("abs real imag conj angle sqrt exp log sin cos isnan isinf isfinite"):
        yield f"{name}(z)", getattr(np, name)(z)
    for name in names("minimum maximum arctan2 hypot copysign"):
        yield f"{name}(x, flip(x))", getattr(np, name)(x, x[::-1])
    yield "[erf(x), erfc(x), sinc(3 * x)]", [special.erf(x), special.erfc(x), np.sinc(3 * x)]
    yield "[x^2, x^3, power(x + 2, x)]", [x**2, x**3, (x + 2) ** x]
    yield "clamp(x, -0.5, 0.25)", np.clip(x, -0.5, 0.25)
    yield "where(x > 0, complex(x, 1), 2)", np.where(x > 0, x + 1j, 2)


def arrays():
    for name in names("sum prod mean min max argmin argmax"):
        yield f"{name}(volume, axes=1)", getattr(np, name)(volume, axis=1)
    yield "[all(grey > 9, 0), any(grey < 9, 0)]", [(grey > 9).all(0), (grey < 9).any(0)]
    yield "transpose(flip(volume, 1), [2, 0, 1])", np.flip(volume, 1).transpose(2, 0, 1)
    yield "reshape(image, [-1, 7])", image.reshape(-1, 7)
    yield "stack(x, -x, axis=1)", np.stack([x, -x], axis=1)
    yield "concat(x, arange(3, N, 50))", np.concatenate([x, np.arange(3, len(x), 50)])
    yield "pad(image, [30, 1], [2, 3], reflect101)", np.pad(image, [(30, 2), (1, 3)], "reflect")
    yield "frames(image, [3, 4], [2, 5])", sliding_window_view(image, (3, 4))[::2, ::5]


def sliding():
    for mode in ("same", "valid", "full"):
        yield f"conv(image, kernel, mode={mode})", signal.convolve(image, kernel, mode)
        yield f"corr(z, z[:6], mode={mode})", signal.correlate(z, z[:6], mode)
    for ours, theirs in BORDERS.items():
        yield f"corr(x, taps, border={ours})", ndimage.correlate(x, taps, mode=theirs)
        yield f"window_mean(x, 6, border={ours})", ndimage.uniform_filter(x, 6, mode=theirs)
    yield "lcc(x, taps)", [np.corrcoef(each, taps)[0, 1] for each in sliding_window_view(x, 12)]
    yield "window_sum(image, [3, 8])", ndimage.correlate(image, np.ones((3, 8)), mode="constant")
    yield "window_min(volume, [2, 3, 4])", ndimage.minimum_filter(volume, (2, 3, 4))
    yield "window_max(grey, 7)", ndimage.maximum_filter(grey, 7)
    yield "window_median(image, 4, border=symmetric)", ndimage.median_filter(image, 4)


def filters():
    blur = ndimage.gaussian_filter
    yield "gaussian_blur(image, 1.3)", blur(image, 1.3)
    yield "gaussian_blur(image, [2, 0.7], order=[3, 0])", blur(image, (2, 0.7), order=(3, 0))
    yield "gaussian_blur(volume, 1, axes=1, order=2)", blur(volume, 1, order=2, axes=1)
    yield "conv(x, gaussian(2, 1), border=symmetric)", blur(x, 2, order=1)
    yield "gaussian_laplace(image, [1, 2])", ndimage.gaussian_laplace(image, (1, 2))
    yield "gaussian_gradient_magnitude(image, 1)", ndimage.gaussian_gradient_magnitude(image, 1)
    yield "sobel(volume, 1)", ndimage.sobel(volume, 1)
    yield "prewitt(image, 0, border=wrap)", ndimage.prewitt(image, 0, mode="wrap")
    yield "laplace(volume)", ndimage.laplace(volume)
    yield "laplace(grey, border=zero)", ndimage.laplace(grey.astype(float), mode="constant")

    basis = np.array([blur(image, 1, order=(j, 3 - j)) for j in range(4)])
    responses = "conv(image, steerable_basis(1, 3), border=symmetric, axes=[0, 1])"
    weights = [math.comb(3, j) * np.cos(image) ** (3 - j) * np.sin(image) ** j for j in range(4)]
    yield responses, basis
    yield f"steer({responses}, image)", (weights * basis).sum(0)


def morphology():
    hook = [[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 1, 1]]
    renamed = {"dilate": "grey_dilation", "erode": "grey_erosion"}
    renamed |= {"opening": "grey_opening", "closing": "grey_closing"}
    for name in (*renamed, "morphological_gradient", "white_tophat", "black_tophat"):
        theirs = getattr(ndimage, renamed.get(name, name))
        yield f"{name}(image, [3, 4])", theirs(image, (3, 4))
        yield f"{name}(image, footprint={hook})", theirs(image, footprint=hook)
    yield f"erode(grey, footprint={hook})", ndimage.grey_erosion(grey, footprint=hook)
    yield (
        f"dilate(grey > 230, footprint={hook}, border=ignore)",
        ndimage.grey_dilation(grey > 230, footprint=hook, mode="constant"),
    )


def window_functions():
    plain = "boxcar hann hamming blackman blackmanharris nuttall flattop bartlett tukey"
    shaped = [("kaiser", 8.6), ("kaiser", 200), ("tukey", 0), ("tukey", 1), ("tukey", 0.3)]
    shaped += [("gaussian_window", 2.5), ("general_cosine", [0.4, 0.5, -0.1])]
    for name, *shape in [(name,) for name in names(plain)] + shaped:
        theirs = getattr(signal.windows, name.removesuffix("_window"))
        more = "".join(f", {value}" for value in shape)
        cases = [(1, 1, True), (1, 1, False), (2, 2, True), (9, 9, False), ("W", 34, True)]
        calls = [f"{name}({n}{more}, sym={str(sym).lower()})" for n, _, sym in cases]
        values = [theirs(n, *shape, sym=sym) for _, n, sym in cases]
        yield f"concat({', '.join(calls)})", np.concatenate(values)


def rates():
    yield "upsample(x, 3)", signal.upfirdn([1], x, up=3)
    yield "downsample(image, 4, axes=0)", image[::4]
    yield "upfirdn(pair, taps, 3, 7)", signal.upfirdn(taps, pair, 3, 7)
    yield "upfirdn(z, taps, 2, border=wrap)", signal.upfirdn(taps, z, 2, mode="wrap")

    yield "firwin(W, 0.3)", signal.firwin(34, 0.3)
    yield "firwin(21, 0.3, hann, false)", signal.firwin(21, 0.3, window="hann", pass_zero=False)
    yield "firwin(21, [2, 3], fs=8, scale=false)", signal.firwin(21, [2, 3], fs=8, scale=False)
    yield (
        "firwin(30, [0.1, 0.2, 0.5, 0.8], kaiser(30, 4), pass_zero=false)",
        signal.firwin(30, [0.1, 0.2, 0.5, 0.8], window=("kaiser", 4), pass_zero=False),
    )
    for up, down in ((1, 4), (3, 1), (14, 6), (5, 5)):
        yield f"resample_poly(x, {up}, {down})", signal.resample_poly(x, up, down)
    yield "resample_poly(image, 2, 3, 0, hann)", signal.resample_poly(image, 2, 3, 0, "hann")
    yield "resample_poly(x, 9, 2, window=taps)", signal.resample_poly(x, 9, 2, window=taps)


def recursions():
    sos = signal.butter(9, 0.4, output="sos").astype(np.float32).astype(np.float64)
    yield f"sosfilt(x, {sos.tolist()})", signal.sosfilt(sos, x)
    yield f"sosfilt(grey, {sos.tolist()}, axes=0)", signal.sosfilt(sos, grey, axis=0)
    yield f"sosfilt(z, {(4 * sos).tolist()})", signal.sosfilt(sos, z)
    for i, part in enumerate(signal.sosfilt(sos, volume, 1, np.stack([volume[:, :2]] * 5))):
        state = "ones([5, 1, 1, 1]) * volume[:, :2]"
        yield f"sosfilt(volume, {sos.tolist()}, axes=1, state={state})[{i}]", part


def transforms():
    yield "fft(z)", np.fft.fft(z)
    yield "ifft(z, size=97)", np.fft.ifft(z, 97)
    yield "rfft(image, axes=[0, 1])", np.fft.rfftn(image)
    yield "irfft(z, size=65)", np.fft.irfft(z, 65)
    yield "concat(fftfreq(6, 0.5), fftfreq(N))", np.r_[np.fft.fftfreq(6, 0.5), np.fft.fftfreq(301)]
    yield "concat(rfftfreq(6, 2), rfftfreq(N))", np.r_[np.fft.rfftfreq(6, 2), np.fft.rfftfreq(301)]
    yield "hilbert(x)", signal.hilbert(x)
    yield "hilbert(image, 32, axis=0)", signal.hilbert(image, 32, axis=0)


def spectra():
    def stft(*arguments, **options):
        return signal.stft(*arguments, **options)[2]

    yield "stft(x)", stft(x)
    yield (
        "stft(pair, 15, 9, hamming, 32, reflect101)",
        stft(pair, 1, "hamming", 15, 9, 32, boundary="even"),
    )
    yield (
        "stft(image, window=taps + 2, boundary=None, padded=false, axis=0)",
        stft(image, 1, taps + 2, 12, boundary=None, padded=False, axis=0),
    )
    yield "stft(z, 16)", stft(z, nperseg=16, return_onesided=False)

    bins = volume + 1j * volume[::-1]
    spelt = "complex(volume, flip(volume, 0))"
    yield f"istft({spelt})", signal.istft(bins)[1]
    yield (
        f"istft({spelt}, 11, 7, hamming, boundary=false)",
        signal.istft(bins, 1, "hamming", 11, 7, boundary=False)[1],
    )
    yield f"istft({spelt}, input_onesided=false)", signal.istft(bins, input_onesided=False)[1]
    yield "istft(stft(x, 32, 24), 32, 24)[:N]", x

    yield "welch(pair, 32, fs=8)", signal.welch(pair, 8, nperseg=32)[1]
    yield (
        "welch(z, 16, 4, blackman)",
        signal.welch(z, 1, "blackman", 16, 4, return_onesided=False)[1],
    )
    yield (
        "welch(image, 8, nfft=11, detrend=false, density=false, axis=0)",
        signal.welch(image, nperseg=8, nfft=11, detrend=False, scaling="spectrum", axis=0)[1],
    )


def pyramids():
    binomial = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256

    def reduced(fine):
        return ndimage.correlate(fine, binomial)[::2, ::2]

    def expanded(coarse, height, width):
        stuffed = np.kron(np.pad(coarse, 1, "symmetric"), [[4, 0], [0, 0]])
        return signal.convolve(stuffed, binomial, "valid")[:height, :width]

    half = reduced(image)
    yield "pyramid_reduce(image)", half
    yield "gaussian_pyramid(image, 3)[2]", reduced(half)
    yield "pyramid_expand(image)", expanded(image, 42, 68)
    yield "laplacian_pyramid(image, 3)[1]", half - expanded(reduced(half), *half.shape)
    yield "collapse_pyramid(laplacian_pyramid(image, 3))", image


def extremes():
    """One sample, prime lengths, and windows and filters that are longer than the data."""
    one, few = x[:1], x[:3]
    for ours, theirs in BORDERS.items():
        yield f"window_mean(x[:3], 20, border={ours})", ndimage.uniform_filter(few, 20, mode=theirs)
    yield "window_median(x[:1], 4, border=reflect101)", one
    yield "window_median(x[:3], K, mode=full)[:3]", [x[0], max(x[:2]), np.median(few)]
    yield "window_max(image, [50, 1])", np.broadcast_to(image.max(0), image.shape)
    yield "upfirdn(x[:1], taps, 5, 3)", signal.upfirdn(taps, one, 5, 3)
    yield "upfirdn(x[:3], taps[:1], 2, 400)", signal.upfirdn(taps[:1], few, 2, 400)
    yield "sosfilt(x[:1], [2, 1, 1, 1, 0.5, 0.1])", 2 * one
    yield "irfft(fft(x[:1]), size=1)", one
    yield "rfft(x[:211])", np.fft.rfft(x[:211])
    yield "irfft(z[:3], size=37)", np.fft.irfft(z[:3], 37)


SUBJECTS = [pointwise, arrays, sliding, filters, morphology, window_functions, rates]
SUBJECTS += [recursions, transforms, spectra, pyramids, extremes]


@functools.cache
def cases_of(subject):
    return [(expression, np.asarray(value)) for expression, value in subject()]


@pytest.mark.parametrize(
    "device", ["reference", "cpu", "emulator", pytest.param("cuda", marks=pytest.mark.gpu)]
)
@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.__name__)
def test_results_agree_with_scipy(autogpu, subject, device):
    cases = cases_of(subject)
    outputs = [f"output y{i} = f32(1) * {expression}\n" for i, (expression, _) in enumerate(cases)]
    source, tolerance = DECLARATIONS + "".join(outputs), 1e-5
    if device == "reference":  # in double precision, which shows any step that rounds to f32
        source, tolerance = source.replace("f32", "f64").replace("c64", "c128"), 1e-12
    Path("subject.dsp").write_text(source)
    arrays = INPUTS | {"taps": taps, "kernel": kernel}
    for name, array in arrays.items():
        np.save(name, array)
    given = " ".join(f"{name}={name}.npy" for name in arrays)
    wanted = " ".join(f"-o y{i}=y{i}.npy" for i in range(len(cases)))
    autogpu(f"run subject.dsp {given} {wanted} --device {device}")

    for i, (expression, expected) in enumerate(cases):
        actual = np.load(f"y{i}.npy")
        assert actual.shape == expected.shape, expression
        error = np.abs(actual.astype(complex) - expected).max()
        assert error <= tolerance * np.abs(expected).max(), expression
