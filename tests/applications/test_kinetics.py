"""Markov schemes of an ion channel, scored and fitted."""

import numpy as np
import pytest

from examples.kinetics import run
from examples.kinetics.schemes import SCHEMES


@pytest.mark.parametrize("states", SCHEMES)
def test_each_scheme_agrees_with_the_matrix_exponential_of_scipy(device, states):
    scheme = SCHEMES[states]
    candidates = run.scatter(scheme, 2, np.random.default_rng(states))
    assert run.Experiment(scheme).disagreement(candidates, device) < 1e-5


def test_a_search_recovers_the_fit(device):
    random = np.random.default_rng(0)
    experiment = run.Experiment(SCHEMES[5], samples=100, dt_ms=0.4)
    trace = experiment.record(random)
    guesses = run.first_guesses(experiment.scheme, 200, random)
    best, scores = run.search(experiment, trace, guesses, 20, device)
    assert scores[0] > 3 * run.NOISE
    assert scores[-1] < 1.05 * run.NOISE
    np.testing.assert_allclose(best[0], experiment.scheme.rates[0], atol=0.1)
