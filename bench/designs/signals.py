"""The signals of the jobs on scans, the radar and the stream."""

from typing import Any

import numpy as np
from scipy import signal

from jobs import Job


def centred(job: Job) -> Any:
    """Uniform in [-0.5, 0.5), so that the running sums wander around 0."""
    return np.random.default_rng(0).random(job.shape, np.float32) - np.float32(0.5)


def chirp(job: Job) -> Any:
    taps = job.window["K"]
    return np.exp(1j * np.pi * (np.arange(taps) - taps / 2) ** 2 / taps) / np.sqrt(taps)


def echoes(job: Job) -> Any:
    """Noise, and in every other pulse a target that is 20 dB above it once it is compressed."""
    random = np.random.default_rng(0)
    samples = random.standard_normal((*job.shape, 2), np.float32).view(np.complex64)[..., 0]
    echo = 10 * np.sqrt(2) * chirp(job)
    for pulse in samples[::2]:
        start = random.integers(len(pulse) - len(echo))
        pulse[start : start + len(echo)] += echo
    return samples


def half_band(job: Job) -> Any:
    return signal.firwin(job.window["K"], 0.5)
