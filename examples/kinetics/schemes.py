"""Markov schemes of voltage-gated channels after Hodgkin and Huxley, as data for kinetics.dsp."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

DT_MS = 0.02
REVERSAL_MV = 55.0
VOLTS = np.array([-35.0, -80.0, 0.0, -60.0, -20.0])

# A gate's two rates, away from its resting position and back: each per ms at 0 mV, and its
# logarithm's slope per mV.
type Gate = tuple[tuple[float, float], tuple[float, float]]
SLOW_OPENING: Gate = ((0.55, 0.025), (0.055, -0.0125))
FAST_OPENING: Gate = ((4.0, 0.04), (0.11, -0.055))
FAST_BLOCK: Gate = ((0.6, 0.035), (0.004, -0.05))
SLOW_BLOCK: Gate = ((0.05, 0.02), (0.01, -0.02))


@dataclass(frozen=True)
class Scheme:
    name: str
    moves: NDArray[Any]  # [rates, states, states]; state 0 is at rest
    conducts: NDArray[Any]
    rates: NDArray[Any]  # the true ones, as a candidate

    @property
    def states(self) -> int:
        return len(self.conducts)


def gated(name: str, opening: Gate, copies: int, *blocks: Gate) -> Scheme:
    """It conducts when all the copies of one gate have opened, and no other gate blocks it."""
    counts = [copies] + [1] * len(blocks)
    states = np.array(list(itertools.product(*(range(count + 1) for count in counts))))
    changes = states[None] - states[:, None]
    moves = []
    for step, count, moved in zip(np.eye(len(counts)), counts, states.T):
        moves.append((changes == step).all(axis=2) * (count - moved)[:, None])
        moves.append((changes == -step).all(axis=2) * moved[:, None])
    conducts = (states == [copies] + [0] * len(blocks)).all(axis=1)
    at_zero, slopes = np.concatenate([opening, *blocks]).T
    return Scheme(name, np.array(moves), conducts, np.array([np.log(at_zero), slopes]))


SCHEMES = {
    scheme.states: scheme
    for scheme in (
        gated("5 states: four gates", SLOW_OPENING, 4),
        gated("8 states: with inactivation", FAST_OPENING, 3, FAST_BLOCK),
        gated("16 states: with slow inactivation too", FAST_OPENING, 3, FAST_BLOCK, SLOW_BLOCK),
    )
}
