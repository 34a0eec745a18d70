"""Fits the rates of three Markov schemes of an ion channel to simulated voltage-clamp traces."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.linalg import expm

from examples import harness
from examples.harness import Array
from examples.kinetics.schemes import DT_MS, REVERSAL_MV, SCHEMES, VOLTS, Scheme

PROGRAM = Path(__file__).with_name("kinetics.dsp")
NOISE = 0.2  # of a sample, in the units of the current


@dataclass(frozen=True)
class Experiment:
    scheme: Scheme
    samples: int = 2000  # at each voltage
    dt_ms: float = DT_MS

    def current(self, candidate: Array) -> Array:
        """By SciPy's matrix exponential, in double precision."""
        occupancy = np.eye(self.scheme.states)[0]
        open_share = np.empty((len(VOLTS), self.samples))
        for row, volts in zip(open_share, VOLTS):
            flows = np.tensordot(np.exp(candidate[0] + candidate[1] * volts), self.scheme.moves, 1)
            transitions = expm((flows - np.diag(flows.sum(axis=1))) * self.dt_ms)
            for sample in range(self.samples):
                occupancy = occupancy @ transitions
                row[sample] = occupancy @ self.scheme.conducts
        return (VOLTS[:, None] - REVERSAL_MV) * open_share

    def record(self, random: np.random.Generator) -> Array:
        clean = self.current(self.scheme.rates)
        return random.normal(clean, NOISE).astype(np.float32)

    def score(self, candidates: Array, trace: Array, device: str) -> Array:
        return harness.run(
            PROGRAM,
            device=device,
            params={"dt": self.dt_ms, "reversal": REVERSAL_MV},
            moves=self.scheme.moves,
            conducts=self.scheme.conducts,
            volts=VOLTS,
            candidates=candidates,
            trace=trace,
        )["rms"]

    def disagreement(self, candidates: Array, device: str) -> float:
        """The worst rms distance from SciPy's current of the same candidate, over its peak."""
        currents = [self.current(candidate) for candidate in candidates]
        return max(
            float(self.score(candidate[None], current, device)[0] / np.abs(current).max())
            for candidate, current in zip(candidates, currents)
        )


def scatter(scheme: Scheme, count: int, random: np.random.Generator) -> Array:
    """Candidates whose rates, and whose factors over 50 mV, are off by about e^0.5."""
    spread = np.array([[0.5], [0.01]])
    return random.normal(scheme.rates, spread, (count, *scheme.rates.shape)).astype(np.float32)


def search(
    experiment: Experiment, trace: Array, population: Array, generations: int, device: str
) -> tuple[Array, list[float]]:
    """The cross-entropy method. Gives the best candidate, and each generation's best score."""
    random = np.random.default_rng(1)
    points = population.reshape(len(population), -1)
    covariance = np.cov(points.T)
    scores = []
    for _ in range(generations):
        rms = experiment.score(points.reshape(population.shape), trace, device)
        elite = points[np.argsort(rms)[: max(len(points) // 100, 3 * points.shape[1])]]
        scores.append(float(np.nanmin(rms)))
        steps = elite - points.mean(axis=0)  # from the old centre, so that it keeps moving
        covariance = 0.2 * covariance + 0.8 * steps.T @ steps / len(elite)
        points = random.multivariate_normal(elite.mean(axis=0), covariance, len(points))
        points[0] = elite[0]
    return points[0].reshape(population.shape[1:]), scores


def first_guesses(scheme: Scheme, count: int, random: np.random.Generator) -> Array:
    """A cloud around a wrong guess."""
    return np.asarray(scatter(scheme, count, random) + scatter(scheme, 1, random) - scheme.rates)


def application(device: str) -> Figure:
    """Fits three Markov schemes of an ion channel to simulated voltage-clamp traces."""
    random = np.random.default_rng(0)
    count, generations = (100_000, 15) if device == "cuda" else (200, 30)
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    for scheme, (above, below) in zip(SCHEMES.values(), figure.subplots(2, 3).T):
        experiment = Experiment(scheme)
        trace = experiment.record(random)
        guesses = first_guesses(scheme, count, random)
        best, scores = search(experiment, trace, guesses, generations, device)
        truth = np.sqrt(np.mean((experiment.current(scheme.rates) - trace) ** 2))
        apart = experiment.disagreement(scatter(scheme, 4, random), device)
        print(
            f"{scheme.name}: rms {scores[0]:.3f} -> {scores[-1]:.4f} (the true rates: {truth:.4f});"
            f" {apart:.1e} of the peak from SciPy"
        )
        time_ms = DT_MS * np.arange(1, trace.size + 1)
        above.plot(time_ms, trace.ravel(), color="0.75", linewidth=0.5, label="recording")
        above.plot(time_ms, experiment.current(guesses.mean(axis=0)).ravel(), ":", label="guess")
        above.plot(time_ms, experiment.current(best).ravel(), color="C3", linewidth=1, label="fit")
        above.set(title=scheme.name, xlabel="ms", ylabel="current")
        below.semilogy(range(1, generations + 1), scores, marker=".", label="best candidate")
        below.axhline(truth, color="0.5", linestyle="--", label="true rates")
        below.set(xlabel="generation", ylabel="rms misfit")
    above.legend()
    below.legend()
    return figure


if __name__ == "__main__":
    harness.main(application)
