"""Inputs on which signal-processing libraries are known to fail, through every listed variant."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

GPU = pytest.param("cuda", marks=pytest.mark.gpu)
CHEBYSHEV = signal.cheby1(8, 0.05, 0.8 / 12, output="sos")


def run(autogpu, flags, outputs="y", **arrays):
    for name, array in arrays.items():
        np.save(name, array)
    files = [f"{name}={name}.npy" for name in arrays] + [f"-o{name}={name}.npy" for name in outputs]
    autogpu(f"run p.dsp {flags}", *files)
    return [np.load(f"{name}.npy") for name in outputs]


def results(autogpu, device, source, **arrays):
    """The output of each variant of the program."""
    Path("p.dsp").write_text(source)
    yield run(autogpu, "--device reference", **arrays)[0]
    given = [f"{name}={name}.npy" for name in arrays]
    for variant in autogpu.json(f"variants p.dsp --device {device}", *given):
        yield run(autogpu, f"--device {device} --variant {variant['id']}", **arrays)[0]


@pytest.mark.parametrize("device", ["cpu", "emulator", GPU])
def test_a_huge_sample_leaves_no_trace_in_later_windows(autogpu, device):
    source = "input x: f32[N]\noutput y = window_mean(x, 3)"
    for y in results(autogpu, device, source, x=[1, 1e17, 1, 1, 1, 1, 1]):
        assert y[3:].tolist() == [1] * 4


@pytest.mark.parametrize("device", ["cpu", "emulator", GPU])
def test_a_mean_of_ones_is_not_truncated(autogpu, device):
    source = "input x: u8[N]\noutput y = u8(window_mean(x, 7))"
    for y in results(autogpu, device, source, x=np.ones(9)):
        assert y.tolist() == [1] * 9


# tests/codegen has the rest for the emulator and the GPU.


def test_a_high_order_filter_settles_on_the_cpu(autogpu):
    source = "input x: f32[N]\nsetup sos: f32[S, 6]\noutput y = sosfilt(x, sos)"
    for y in results(autogpu, "cpu", source, x=np.ones(4000), sos=CHEBYSHEV):
        assert y[-1] == pytest.approx(0.9943, abs=1e-4)


def test_an_index_times_a_rate_may_exceed_32_bits_on_the_cpu(autogpu):
    Path("p.dsp").write_text(
        "input x: f32[N]\nsetup h: f32[K]\noutput y = upfirdn(x, h, 400, 1333)"
    )
    h = 400 * signal.firwin(8001, 1 / 1333, window=("kaiser", 8))
    (y,) = run(autogpu, "--device cpu", x=np.ones(6_000_000, np.uint8), h=h)
    assert len(y) == 1_800_456
    assert np.abs(y[7:-7] - 1).max() < 1e-3


def test_a_gaussian_may_be_far_wider_than_the_image_on_the_cpu(autogpu):
    source = "input x: f32[H, W]\noutput y = gaussian_blur(x, 250, border=nearest)"
    for y in results(autogpu, "cpu", source, x=np.ones((64, 64))):
        assert np.abs(y - 1).max() <= 2e-5


@pytest.mark.parametrize("device", ["reference", "cpu", "emulator", GPU])
def test_a_stream_in_blocks_gives_the_uncut_result(autogpu, device):
    Path("p.dsp").write_text("""
        input x: f64[N]
        input z: f64[S, 2]
        setup sos: f64[S, 6]
        setup taps: f64[K]
        input past: f64[K - 1]
        let all = concat(past, x)
        output y, s = sosfilt(conv(all, taps, mode=valid), sos, state=z)
        output p = all[N:]
    """)
    x, taps = np.random.default_rng(2).random(9000), signal.firwin(9, 0.3)
    blocks, z, past = [], np.zeros((4, 2)), np.zeros(8)
    for block in np.split(x, [1, 4, 8500]):
        y, z, past = run(
            autogpu, f"--device {device}", "ysp", x=block, z=z, past=past, sos=CHEBYSHEV, taps=taps
        )
        blocks.append(y)
    uncut = signal.sosfilt(CHEBYSHEV, signal.lfilter(taps, 1, x))
    np.testing.assert_allclose(np.concatenate(blocks), uncut, rtol=0, atol=1e-11)
