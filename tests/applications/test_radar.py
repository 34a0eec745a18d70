"""The radar's matched filter and detector."""

import numpy as np
import pytest
from scipy import ndimage, signal

from examples import harness
from examples.radar import run


def test_targets_are_found_in_clutter_as_scipy_finds_them(device):
    scene = run.simulate()
    result = harness.run(run.PROGRAM, device=device, echoes=scene.echoes, chirp=scene.chirp)
    compressed = signal.correlate(scene.echoes.astype(complex), scene.chirp[None].astype(complex))
    power = np.abs(compressed[:, run.TAPS - 1 :]) ** 2
    around = ndimage.correlate1d(power, np.repeat([1, 0, 1], [16, 5, 16]))
    pulses, ranges = np.nonzero(power > (1e6 ** (1 / 32) - 1) * around)

    assert result["count"] == len(pulses)
    room = (0, len(result["pulses"]) - len(pulses))
    assert np.array_equal(result["pulses"], np.pad(pulses, room))
    assert np.array_equal(result["ranges"], np.pad(ranges, room))
    np.testing.assert_allclose(result["powers"], np.pad(power[pulses, ranges], room), rtol=1e-4)
    assert scene.targets <= run.detections(result)
    above_the_weakest = power >= min(power[target] for target in scene.targets)
    assert len(pulses) < above_the_weakest.sum() / 50


def test_false_alarms_have_the_stated_rate_at_any_level_of_noise(device):
    noise = np.random.default_rng(1).normal(size=(100, 4000, 2)) @ [1, 1j]
    echoes = noise * np.geomspace(1e-3, 1e3, 100)[:, None]
    params = {"false_alarms": 0.005, "most": 10}
    chirp = run.simulate().chirp
    result = harness.run(run.PROGRAM, device=device, params=params, echoes=echoes, chirp=chirp)
    assert result["count"] == pytest.approx(0.005 * echoes.size, rel=0.15)
