"""Finds the nearest neighbours of handwritten digits, and compares them with brute force."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from examples import harness
from examples.harness import Array

PROGRAM = Path(__file__).with_name("neighbours.dsp")
KNOWN = 1200  # the other digits are the queries
COUNT = 12


def search(points: Array, queries: Array, count: int, device: str) -> tuple[Array, Array]:
    """The squared distances and the indices."""
    found = harness.run(PROGRAM, device=device, params={"k": count}, points=points, queries=queries)
    return found["distances"], found["indices"]


def brute_force(points: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """The same in float64."""
    table = cdist(queries, points, "sqeuclidean")
    indices = np.argsort(table, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(table, indices, axis=1), indices


def draw(queries: Array, neighbours: Array) -> Figure:
    """A row for each query: itself, a gap, and its neighbours."""
    cells = np.concatenate([queries[:, None], 0 * queries[:, None], neighbours], axis=1)
    framed = np.pad(cells.reshape(*cells.shape[:2], 8, 8), [(0, 0), (0, 0), (1, 1), (1, 1)])
    figure = Figure(figsize=(6, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(np.block([list(row) for row in framed]), cmap="gray_r")
    axes.set_title(f"A query, and its {COUNT} nearest among {KNOWN} digits")
    axes.set_axis_off()
    return figure


def application(device: str) -> Figure:
    """Exact nearest neighbours of scikit-learn's digits, near the origin and far from it."""
    images, labels = load_digits(return_X_y=True)
    points, queries = np.split(images, [KNOWN])
    exact = brute_force(points, queries, COUNT)[1]
    for offset in (1e6, 0):
        indices = search(points + offset, queries + offset, COUNT, device)[1]
        share = np.mean(indices == exact)
        print(f"With {offset:g} added, {share:.2%} of the neighbours are those of brute force")
    right = np.mean(labels[indices[:, 0]] == labels[KNOWN:])
    print(f"The nearest has the query's label for {right:.1%} of {len(queries)} queries")
    shown = np.unique(labels[KNOWN:], return_index=True)[1]
    return draw(queries[shown], points[indices[shown]])


if __name__ == "__main__":
    harness.main(application)
