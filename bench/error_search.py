#!/usr/bin/env python3
"""Searches for the tiles and templates on which the float32 tile FFT errs most.

Two models rest on what it finds: the error estimate of lcc's trust test, and the assumption behind
conv's --strict. The exit status is 1 if either is left with less than a twofold margin.
"""

import argparse
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, ndimage

import command
from command import BENCH, Array
from results import Record, write_json
from specimens import FAMILIES, Shape, Specimen

# Tiles, with windows that leave a multiple of 8 outputs in a row, so that one tile makes them all.
LAYOUTS: list[tuple[Shape, Shape]] = [
    ((2048,), (257,)),
    ((8192,), (4097,)),
    ((32, 64), (3, 9)),
    ((64, 128), (32, 33)),
    ((128, 256), (64, 65)),
    ((16, 16, 32), (8, 8, 9)),
    ((32, 32, 32), (16, 16, 17)),
]
TEMPLATES = [*FAMILIES, "cut", "echo"]
BROOD = 8  # tiles tried with each template
ROUNDOFF = 2.0**-24
STRICT_ASSUMPTION = 2.5e-6  # of sum|k| max|x|


def estimate(rms: Array, peak: Array, taps: int) -> Array:
    """The model of lcc's trust test, from a centred tile's rms and its largest output."""
    return np.asarray(ROUNDOFF * ((32 + 7 * math.sqrt(taps)) * rms + 16 * peak))


def unit(template: Array) -> Array:
    centred = template.astype(float)
    centred.flat[0] += np.ptp(centred) == 0
    centred -= centred.mean()
    return np.asarray(centred / np.linalg.norm(centred), np.float32)


@dataclass(frozen=True)
class Find:
    share: float  # the worst error, over its estimate
    tile: Specimen
    template: Specimen


class Search:
    """Keeps the worst find in each family of tiles, and breeds from those."""

    def __init__(self, tile: Shape, window: Shape, device: str, knobs: str, seed: int) -> None:
        self.tile, self.window, self.device = tile, window, device
        self.variant = f"overlap_save:{'x'.join(map(str, tile))}{knobs}"
        self.axes = tuple(range(2, 2 + len(tile)))
        self.valid: Any = (..., *(slice(n - k + 1) for n, k in zip(tile, window)))
        self.random = np.random.default_rng(seed)
        self.leaders: dict[str, Find] = {}
        self.by_template: dict[str, float] = {}
        self.strict_share = 0.0
        self.tried = 0

    def exact(self, tiles: Array, templates: Array) -> Array:
        """All of a tile's outputs. They wrap around, with a change of sign on the first axis."""
        twist = np.exp(1j * np.pi * np.indices(self.tile, sparse=True)[0] / self.tile[0])
        response = fft.fftn(templates * twist[: self.window[0]], self.tile, self.axes).conj()
        product = fft.fftn(tiles * twist, axes=self.axes) * response
        return np.asarray((fft.ifftn(product, axes=self.axes) * twist.conj()).real)

    def errors(self, tiles: Array, templates: Array) -> tuple[Array, Array]:
        """Of float64 tiles [G, B, ...] with templates [G, 1, ...]; also gives the exact outputs."""
        source = (
            f"input x: f32{['G', 'B', *self.tile]}\nsetup k: f32{['G', 1, *self.window]}\n"
            f"output y = corr(x, k, mode=valid, axes={list(self.axes)})\n"
        ).replace("'", "")
        arrays = {"x": tiles.astype(np.float32), "k": templates}
        exact = self.exact(tiles, templates)
        errors = command.run(source, arrays, self.device, self.variant) - exact[self.valid]
        scale = np.abs(templates).sum(self.axes) * np.abs(tiles).max(self.axes)
        shares = np.abs(errors).max(self.axes) / (STRICT_ASSUMPTION * scale + 1e-30)
        self.strict_share = max(self.strict_share, float(shares.max()))
        return errors, exact

    def centred(self, specimen: Specimen) -> Array:
        """In float64, so that the rounding of this subtraction counts as error."""
        samples = specimen.samples(self.tile).astype(float)
        return samples - float(np.float32(samples.mean()))

    def echo(self, tile: Array) -> Array:
        """A copy of the forward transform's own rounding errors, where they are strongest.

        An impulse shows them. The errors of the inverse change with its gain, and average out.
        """
        gains = self.random.uniform(1, 2, 4).astype(np.float32)
        impulses = np.zeros((len(gains), 1, *self.window), np.float32)
        impulses.reshape(len(gains), -1)[:, 0] = gains
        errors, _ = self.errors(np.stack([tile[None]] * len(gains)), impulses)
        field = np.zeros(self.tile)
        field[self.valid] = errors.mean((0, 1))
        origin = [-(k // 2) for k in self.window]
        energy = ndimage.uniform_filter(field**2, self.window, origin=origin)[self.valid]
        corner = np.unravel_index(energy.argmax(), energy.shape)
        return self.window_at(field, [int(at) for at in corner])

    def window_at(self, tile: Array, corner: list[int]) -> Array:
        return tile[tuple(slice(at, at + k) for at, k in zip(corner, self.window))]

    def template_for(self, template: Specimen, tile: Array) -> Array:
        if template.family == "echo":
            return self.echo(tile)
        if template.family == "cut":
            room = [n - k + 1 for n, k in zip(self.tile, self.window)]
            return self.window_at(tile, [int(u * n) for u, n in zip(template.genes, room)])
        return template.samples(self.window)

    def trial(self, broods: list[tuple[Specimen, list[Specimen]]]) -> None:
        """Each template meets its own tiles, and may be made from the first of them."""
        tiles = np.array([[self.centred(tile) for tile in brood] for _, brood in broods])
        templates = [unit(self.template_for(t, own[0])) for (t, _), own in zip(broods, tiles)]
        errors, exact = self.errors(tiles, np.array(templates)[:, None])
        rms, peak = np.sqrt((tiles**2).mean(self.axes)), np.abs(exact).max(self.axes)
        estimates = estimate(rms, peak, math.prod(self.window))
        shares = np.abs(errors).max(self.axes) / (estimates + 1e-30)
        for (template, brood), own_shares in zip(broods, shares):
            for tile, share in zip(brood, own_shares):
                self.record(Find(float(share), tile, template))

    def record(self, find: Find) -> None:
        self.tried += 1
        if find.share >= self.leaders.setdefault(find.tile.family, find).share:
            self.leaders[find.tile.family] = find
        family = find.template.family
        self.by_template[family] = max(self.by_template.get(family, 0), find.share)

    def draw_tiles(self) -> list[Specimen]:
        return [Specimen.draw(str(f), self.random) for f in self.random.permutation([*FAMILIES])]

    def survey(self) -> None:
        self.trial([(Specimen.draw(t, self.random), self.draw_tiles()) for t in TEMPLATES])

    def survey_uncentred(self) -> None:
        """For conv's assumption, which covers tiles and kernels of any mean."""
        tiles = [[tile.samples(self.tile) for tile in self.draw_tiles()] for _ in FAMILIES]
        kernels = [[Specimen.draw(f, self.random).samples(self.window)] for f in FAMILIES]
        self.errors(np.array(tiles, float), np.array(kernels))

    def climb(self) -> None:
        broods = []
        for find in self.leaders.values():
            template = find.template.mutated(self.random)
            if self.random.random() < 0.3:
                template = Specimen.draw(str(self.random.choice(TEMPLATES)), self.random)
            mutants = [find.tile.mutated(self.random) for _ in range(BROOD - 1)]
            # The same tile would give the same echo again.
            echoed = template.family == find.template.family == "echo"
            broods.append((template, [*mutants, find.tile] if echoed else [find.tile, *mutants]))
        self.trial(broods)

    def finding(self) -> Record:
        worst = max(self.leaders.values(), key=lambda find: find.share)
        return {
            "variant": self.variant,
            "window": self.window,
            "tried": self.tried,
            "share_of_estimate": round(worst.share, 3),
            "tile": worst.tile.family,
            "template": worst.template.family,
            "by_tile": {name: round(find.share, 3) for name, find in sorted(self.leaders.items())},
            "by_template": {name: round(share, 3) for name, share in self.by_template.items()},
            "share_of_strict_assumption": round(self.strict_share, 3),
        }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default=".", metavar="TILE_REGEX", help="as in 64x128")
    add("--device", choices=["cuda", "emulator", "cpu"], default="emulator")
    add("--rounds", type=int, default=16, help="of climbing for each tile (default: %(default)s)")
    add("--seed", type=int, default=3)
    add("--knobs", default="", help="as in @twiddles=2")
    add("--output", type=Path, default=BENCH / "results" / "error_search.json")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    findings: list[Record] = []
    settings = {name: getattr(arguments, name) for name in ("device", "rounds", "seed")}
    for tile, window in LAYOUTS:
        search = Search(tile, window, arguments.device, arguments.knobs, arguments.seed)
        if not re.search(arguments.pattern, search.variant):
            continue
        for _ in range(1 + arguments.rounds // 4):
            search.survey()
        search.survey_uncentred()
        for _ in range(arguments.rounds):
            search.climb()
        findings.append(search.finding())
        print({key: value for key, value in findings[-1].items() if "by_" not in key}, flush=True)
        write_json(arguments.output, settings | {"searches": findings})
    if not findings:
        raise SystemExit(f"no tile matches {arguments.pattern}")
    shares = [max(f["share_of_estimate"], f["share_of_strict_assumption"]) for f in findings]
    return int(max(shares) > 0.5)


if __name__ == "__main__":
    sys.exit(main())
