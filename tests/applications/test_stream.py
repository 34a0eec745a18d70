"""The streaming audio filter."""

import itertools
import math

import numpy as np
import pytest
from scipy import signal

from examples.stream import run


def test_blocks_equal_the_uncut_result_and_scipy(device):
    sound = run.recording()
    low = signal.lfilter(run.TAPS.astype(float), 1, sound.astype(float))
    clean = signal.sosfilt(run.SECTIONS.astype(float), low)
    fall = math.exp(-1 / 2400)
    envelope = [
        list(itertools.accumulate(channel, lambda level, x: max(fall * level, x)))
        for channel in np.abs(clean).tolist()
    ]
    expected = clean * 0.5 / np.maximum(envelope, 0.5)

    streamed, whole = (run.filtered(sound, cuts, device) for cuts in (run.CUTS, ()))
    assert np.abs(streamed - whole).max() < 1e-4
    assert np.abs(streamed - expected).max() < 1e-4
    assert np.abs(clean).max() > 1
    assert np.abs(streamed).max() == pytest.approx(0.5)
