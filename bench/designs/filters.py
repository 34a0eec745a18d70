"""The filters that jobs have for setups."""

from typing import Any

import numpy as np
from scipy import signal

from jobs import Job


def butterworth(job: Job) -> Any:
    return signal.butter(2 * job.window["S"], 0.2, output="sos")


def low_pass(job: Job) -> Any:
    """Cuts off at half of the lower rate."""
    return signal.firwin(job.window["K"], 1 / max(job.params["up"], job.params["down"]))


def hann(job: Job) -> Any:
    return signal.get_window("hann", job.window["K"])


def ridges(job: Job) -> Any:
    """The second derivative of a Gaussian of sigma 2, at equal angles over half a turn."""
    count, height, width = job.window_shape
    y, x = (np.arange(height)[:, None] - height // 2) / 2, (np.arange(width) - width // 2) / 2
    angle = np.arange(count)[:, None, None] * np.pi / count
    across = np.cos(angle) * x + np.sin(angle) * y
    return (across**2 - 1) * np.exp(-0.5 * (x**2 + y**2))
