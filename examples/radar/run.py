"""Finds targets in a simulated radar's echoes, over clutter whose strength is a photograph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import signal
from skimage import data

from examples import harness
from examples.harness import Array

PROGRAM = Path(__file__).with_name("radar.dsp")
TAPS = 64
TARGET_DB = 20  # over the background around it, after the matched filter


@dataclass(frozen=True)
class Scene:
    echoes: Array
    chirp: Array
    targets: set[tuple[int, int]]  # the pulse and the range cell of each


def simulate(count: int = 60) -> Scene:
    """A row of the photograph sets the clutter's power along one pulse, over a range of 30 dB."""
    random = np.random.default_rng(0)

    def speckle(shape: tuple[int, ...]) -> Array:
        return np.asarray(random.normal(size=shape) + 1j * random.normal(size=shape)) / 2**0.5

    clutter = 1000 ** (data.camera()[::2] / 255)
    reflectors = np.sqrt(clutter) * speckle(clutter.shape)
    pulses = random.choice(len(clutter), count, replace=False)
    ranges = random.integers(20, clutter.shape[1] - 20, count)
    for pulse, cell in zip(pulses, ranges):
        around = 1 + clutter[pulse, cell - 20 : cell + 21].mean()
        reflectors[pulse, cell] = np.sqrt(around * 10 ** (TARGET_DB / 10))

    chirp = np.exp(1j * np.pi * (np.arange(TAPS) - TAPS / 2) ** 2 / TAPS) / np.sqrt(TAPS)
    echoes = signal.fftconvolve(reflectors, chirp[None])
    echoes += speckle(echoes.shape)
    targets = set(zip(pulses.tolist(), ranges.tolist()))
    return Scene(echoes.astype(np.complex64), chirp.astype(np.complex64), targets)


def detections(result: dict[str, Array]) -> set[tuple[int, int]]:
    listed = slice(int(result["count"]))
    return set(zip(result["pulses"][listed].tolist(), result["ranges"][listed].tolist()))


def application(device: str) -> Figure:
    """Finds radar targets in clutter."""
    scene = simulate()
    result = harness.run(PROGRAM, device=device, echoes=scene.echoes, chirp=scene.chirp)
    found, power = detections(result), result["power"]
    hits, alarms = found & scene.targets, found - scene.targets
    weakest = min(power[hit] for hit in hits)
    print(f"Targets found: {len(hits)} of {len(scene.targets)}")
    print(f"False alarms: {len(alarms)} in {power.size} cells")
    print(f"With one threshold that finds them too: {(power >= weakest).sum() - len(hits)}")

    figure = Figure(figsize=(9, 3.2), dpi=80, layout="constrained")
    raw, matched = figure.subplots(1, 2, sharey=True)
    for axes, image in ((raw, np.abs(scene.echoes) ** 2), (matched, power)):
        axes.imshow(np.round(np.log10(image) * 2), cmap="gray", vmin=0, vmax=8, aspect="auto")
        axes.set_xlabel("range cell")
    raw.set(title="Echoes", ylabel="pulse")
    matched.set_title("Matched: targets (red), false alarms (blue)")
    for cells, colour in ((hits, "red"), (alarms, "deepskyblue")):
        matched.plot([c[1] for c in cells], [c[0] for c in cells], "o", mfc="none", mec=colour)
    return figure


if __name__ == "__main__":
    harness.main(application)
