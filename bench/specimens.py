"""Families of tiles and templates that are hard on a float32 FFT.

A member of a family is a vector of genes in [0, 1), so that a search can move to a similar one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from command import Array

type Shape = tuple[int, ...]
type Genes = Iterator[float]

GENE_COUNT = 32


def coordinates(shape: Shape) -> list[Array]:
    return list(np.indices(shape, sparse=True))


def generator(genes: Genes) -> np.random.Generator:
    return np.random.default_rng(int(next(genes) * 2**32))


def noise(shape: Shape, genes: Genes) -> Array:
    """From random signs to heavy tails."""
    values = generator(genes).standard_normal(shape)
    return np.asarray(np.sign(values) * np.abs(values) ** (3 * next(genes) ** 2))


def spikes(shape: Shape, genes: Genes) -> Array:
    random, values = generator(genes), np.zeros(shape)
    places = random.integers(values.size, size=int(64 ** next(genes)))
    values.flat[places] = random.uniform(-1, 1, len(places))
    return values


def step(shape: Shape, genes: Genes) -> Array:
    values = np.zeros(shape)
    values[tuple(slice(int(max(0, 1.5 * next(genes) - 0.5) * n), n) for n in shape)] = 1
    return values


def ramp(shape: Shape, genes: Genes) -> Array:
    slopes = [max(0, next(genes) - 0.3) / n for n in shape]
    return np.asarray(sum(slope * at for slope, at in zip(slopes, coordinates(shape))))


def tone(shape: Shape, genes: Genes) -> Array:
    """Short periods are favoured: their rounding errors repeat, and so add up."""
    period = 2 ** int(1 + 12 * next(genes) ** 2)
    cycles = [int(next(genes) * period) / period for _ in shape]
    turns = next(genes) + sum(rate * at for rate, at in zip(cycles, coordinates(shape)))
    return np.cos(2 * np.pi * np.asarray(turns))


def packet(shape: Shape, genes: Genes) -> Array:
    values = tone(shape, genes)
    for n, at in zip(shape, coordinates(shape)):
        centre, width = next(genes) * n, n / 64 ** next(genes) + 1
        values = values * np.exp(-(((at - centre) / width) ** 2))
    return values


def chequer(shape: Shape, genes: Genes) -> Array:
    sides = [int((2 * n) ** (next(genes) ** 2)) for n in shape]
    return np.asarray(sum(at // side for side, at in zip(sides, coordinates(shape)))) % 2


def texture(shape: Shape, genes: Genes) -> Array:
    """A random cell, repeated."""
    cell = [2 ** int(next(genes) ** 2 * n.bit_length()) for n in shape]
    values = generator(genes).standard_normal(cell)
    return np.asarray(values[tuple(at % n for n, at in zip(cell, coordinates(shape)))])


def burst(shape: Shape, genes: Genes) -> Array:
    return np.asarray(tone(shape, genes) * (1 - step(shape, genes)))


FAMILIES: dict[str, Callable[[Shape, Genes], Array]] = {
    family.__name__: family
    for family in (noise, spikes, step, ramp, tone, packet, chequer, texture, burst)
}


@dataclass(frozen=True)
class Specimen:
    family: str
    genes: tuple[float, ...]

    @staticmethod
    def draw(family: str, random: np.random.Generator) -> "Specimen":
        return Specimen(family, tuple(random.random(GENE_COUNT)))

    def mutated(self, random: np.random.Generator) -> "Specimen":
        moves = random.standard_normal(GENE_COUNT) * 10 ** random.uniform(-3, 0, GENE_COUNT)
        genes = self.genes + moves * (random.random(GENE_COUNT) < 0.3)
        return Specimen(self.family, tuple(genes % 1))

    def samples(self, shape: Shape) -> Array:
        """The gain and the offset change how everything rounds."""
        genes = iter(self.genes)
        gain, offset = 1 + next(genes), max(0, 4 * next(genes) - 2)
        return (gain * FAMILIES[self.family](shape, genes) + offset).astype(np.float32)
