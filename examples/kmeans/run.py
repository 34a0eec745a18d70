"""Clusters handwritten digits and a photograph's colours, and compares with scikit-learn."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage import data
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from examples import harness
from examples.harness import Array

PROGRAM = Path(__file__).with_name("kmeans.dsp")
ROUNDS = 20


def first_centres(points: Array, count: int) -> Array:
    """Near some of the points. Whole numbers would leave others halfway between two centres."""
    random = np.random.default_rng(0)
    chosen = random.choice(points, count, replace=False)
    return np.asarray(chosen + random.uniform(-0.5, 0.5, chosen.shape), dtype=np.float32)


def cluster(points: Array, start: Array, device: str) -> tuple[Array, Array]:
    """The centres and the labels."""
    found = harness.run(PROGRAM, device=device, points=points, start=start, rounds=ROUNDS)
    return found["centres"], found["labels"]


def by_scikit_learn(points: Array, start: Array) -> tuple[Array, Array]:
    """The same in float64."""
    model = KMeans(len(start), init=start, n_init=1, max_iter=ROUNDS, tol=0, algorithm="lloyd")
    model.fit(points.astype(np.float64))
    return model.cluster_centers_, model.labels_


def compared(name: str, points: Array, count: int, device: str) -> tuple[Array, Array]:
    start = first_centres(points, count)
    centres, labels = cluster(points, start, device)
    their_centres, their_labels = by_scikit_learn(points, start)
    print(
        f"{name}: {np.sum(labels != their_labels)} of {len(labels)} labels differ from",
        f"scikit-learn's, and the centres by at most {np.abs(centres - their_centres).max():.1e}",
    )
    return centres, labels


def application(device: str) -> Figure:
    """k-means on scikit-learn's digits, and on the colours of scikit-image's cat."""
    digits = compared("Digits", load_digits().data, 20, device)[0]
    photograph = data.chelsea()
    palette, labels = compared("Colours", photograph.reshape(-1, 3), 8, device)

    figure = Figure(figsize=(7, 2.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    framed = np.pad(digits.reshape(4, 5, 8, 8), [(0, 0), (0, 0), (1, 1), (1, 1)])
    left.imshow(np.block([list(row) for row in framed]), cmap="gray_r")
    left.set_title("The 20 centres of the digits")
    right.imshow(palette[labels].reshape(photograph.shape) / 255, interpolation="nearest")
    right.set_title("A photograph in 8 colours")
    for axes in (left, right):
        axes.set_axis_off()
    return figure


if __name__ == "__main__":
    harness.main(application)
