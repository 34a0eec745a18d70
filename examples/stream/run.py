"""Cleans a synthetic stereo tune block by block, and compares that with one call on all of it."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import signal

from examples import harness
from examples.harness import Array

PROGRAM = Path(__file__).with_name("stream.dsp")
RATE = 24_000
HUM, WHISTLE = (300, 900), 9000  # in Hz
TAPS = signal.firwin(63, 6000, fs=RATE).astype(np.float32)
SECTIONS = np.array([np.concatenate(signal.iirnotch(f, 10, RATE)) for f in HUM], np.float32)
CUTS = (4096, 4097, 4120, 15_000, 30_000)  # one block is a single sample, one shorter than the taps


def recording() -> Array:
    """Two seconds of plucked notes, some too loud, under a hum and a whistle."""
    time = np.arange(2 * RATE) / RATE
    notes = np.array([523, 659, 784, 1047, 784, 659, 587, 523])[(4 * time).astype(int)]
    loudness = np.array([0.3, 0.4, 1.2, 1.6, 0.4, 0.3, 1.0, 0.3])[(4 * time).astype(int)]
    since = time % 0.25
    tune = sum(np.sin(2 * np.pi * k * notes * since) / k**2 for k in range(1, 5))
    tune *= loudness * np.exp(-10 * since)
    noise = sum(0.08 * np.sin(2 * np.pi * f * time) for f in (*HUM, WHISTLE))
    return np.array([tune + noise, 0.6 * tune - noise], np.float32)


def filtered(sound: Array, cuts: tuple[int, ...], device: str) -> Array:
    channels = len(sound)
    state = {
        "history": np.zeros((channels, len(TAPS) - 1), np.float32),
        "delays": np.zeros((len(SECTIONS), channels, 2), np.float32),
        "level": np.zeros((channels, 1), np.float32),
    }
    blocks = []
    for block in np.split(sound, cuts, axis=1):
        arrays = {"taps": TAPS, "sections": SECTIONS, "block": block, **state}
        result = harness.run(PROGRAM, device=device, params=None, **arrays)
        state = {name: result[f"next_{name}"] for name in state}
        blocks.append(result["sound"])
    return np.concatenate(blocks, axis=1)


def application(device: str) -> Figure:
    """Filters a stream of sound in blocks."""
    sound = recording()
    streamed, whole = filtered(sound, CUTS, device), filtered(sound, (), device)
    print(f"Blocks against the uncut call: at most {np.abs(streamed - whole).max():.1e} apart")
    print(f"Peak: {np.abs(sound).max():.2f} before, {np.abs(streamed).max():.2f} after")

    figure = Figure(figsize=(9, 3), dpi=90, layout="constrained")
    waves, spectra = figure.subplots(1, 2)
    for samples, label in ((sound[0], "before"), (streamed[0], "after")):
        waves.plot(np.arange(len(samples)) / RATE, samples, linewidth=0.4)
        frequencies, density = signal.welch(samples, RATE, nperseg=4096)
        spectra.semilogx(frequencies[1:], 10 * np.log10(density[1:]), linewidth=0.9, label=label)
    for cut in CUTS:
        waves.axvline(cut / RATE, color="black", linestyle=":", linewidth=0.8)
    waves.set(title="The left channel, and where it is cut", xlabel="s")
    spectra.set(
        title="Its spectrum", xlabel="Hz", ylabel="dB", xlim=(100, RATE / 2), ylim=(-110, -20)
    )
    spectra.legend()
    return figure


if __name__ == "__main__":
    harness.main(application)
