#!/usr/bin/env python3
"""Measures the worst errors of lcc, and of other libraries, on hard float32 images.

The exit status is 1 if a variant of autogpu fails to run, errs by more than 1e-4, or gives anything
but 0 on a flat window.
"""

import argparse
import functools
import math
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import command
from command import BENCH, Array
from images import IMAGES, cut, make_image
from results import Record, write_json

BOUND = 1e-4
PROGRAM = """
input images: f32[B, H, W]
setup templates: f32[B, KH, KW]
output scores = lcc(images, templates, axes=[1, 2])
"""


def opencv(image: Array, template: Array) -> Array:
    import cv2

    return np.asarray(cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED))


def scikit_image(image: Array, template: Array) -> Array:
    from skimage.feature import match_template

    with np.errstate(all="ignore"):
        return np.asarray(match_template(image, template))


def npp(image: Array, template: Array) -> Array:
    import torch

    from peers.npp import match_template

    call = match_template(torch.from_numpy(image).cuda(), torch.from_numpy(template).cuda())
    return np.asarray(call().cpu().numpy())


LIBRARIES = {"OpenCV": opencv, "scikit-image": scikit_image, "NPP": npp}


def standardised(rows: Array) -> Array:
    """Each row less its mean, over its norm, in float64. A flat row gives NaN."""
    deviations = np.subtract(rows, rows[:, :1], dtype=float)
    deviations -= deviations.mean(1, keepdims=True)
    with np.errstate(invalid="ignore"):
        deviations /= np.sqrt(np.einsum("ij,ij->i", deviations, deviations))[:, None]
    return np.asarray(deviations)


def definition(image: Array, templates: Array) -> Array:
    """Pearson's coefficients of each template with each window; NaN where either is flat."""
    units = standardised(templates.reshape(len(templates), -1))
    windows = np.lib.stride_tricks.sliding_window_view(image, templates.shape[1:])
    rows = (standardised(row.reshape(len(row), -1)) for row in windows)
    return np.stack([np.einsum("tj,ij->ti", units, row) for row in rows], axis=1)


def worst(errors: Array) -> float | None:
    """None stands for a result that is not finite."""
    largest = float(np.abs(errors).max(initial=0))
    return float(f"{largest:.3g}") if math.isfinite(largest) else None


class Batch:
    """Each image twice: with a template cut from it, and with a random one."""

    def __init__(self, images: dict[str, Array], window: int, pool: ThreadPoolExecutor) -> None:
        random = np.random.default_rng(window).random((window, window), np.float32)
        pairs = [np.stack([cut(image, random.shape), random]) for image in images.values()]
        self.window = window
        self.arrays = {
            "images": np.repeat(list(images.values()), 2, axis=0),
            "templates": np.concatenate(pairs),
        }
        self.exact = {
            name: pool.submit(definition, image, pair)
            for (name, image), pair in zip(images.items(), pairs)
        }

    def one_by_one(self, library: Callable[[Array, Array], Array]) -> Array:
        return np.stack([library(*pair) for pair in zip(*self.arrays.values())])

    def judge(self, scores: Array) -> Record:
        """Flat windows are judged apart, since their 0 is only a convention."""
        errors, on_flat = {}, []
        for (name, future), own in zip(self.exact.items(), np.split(scores, len(self.exact))):
            flat = np.isnan(future.result())
            errors[name] = worst((own - future.result())[~flat])
            on_flat.append(own[flat])
        return {"largest_on_flat": worst(np.concatenate(on_flat)), "errors": errors}


@dataclass(frozen=True)
class Run:
    name: str
    batch: Batch
    scores: Callable[[], Array]
    variant: str | None = None

    def measure(self) -> Record:
        record: Record = {"name": self.name, "window": self.batch.window, "variant": self.variant}
        try:
            return record | self.batch.judge(self.scores())
        except Exception as error:  # the other runs still count
            return record | {"failure": repr(error)[-300:]}


def autogpu_runs(batch: Batch, devices: list[str]) -> Iterator[Run]:
    for device in devices:
        is_first = device == devices[0]
        variants = command.variants(PROGRAM, batch.arrays, device) if is_first else (None,)
        for variant in variants:
            scores = functools.partial(command.run, PROGRAM, batch.arrays, device, variant)
            yield Run(f"autogpu {device}", batch, scores, variant)


def library_runs(batch: Batch, names: list[str]) -> Iterator[Run]:
    for name in names:
        yield Run(name, batch, functools.partial(batch.one_by_one, LIBRARIES[name]))


def measure(runs: list[Run], pool: ThreadPoolExecutor) -> Iterator[Record]:
    """NPP comes last and alone, as a fault in it would end this process."""
    futures = [pool.submit(run.measure) for run in runs if run.name != "NPP"]
    yield from (future.result() for future in as_completed(futures))
    yield from (run.measure() for run in runs if run.name == "NPP")


def is_wrong(record: Record) -> bool:
    if "failure" in record or record["largest_on_flat"] != 0:
        return True
    return any(error is None or error > BOUND for error in record["errors"].values())


def table_row(label: str, columns: list[list[Record]], pick: Callable[[Record], float]) -> str:
    def cell(records: list[Record]) -> str:
        if any("failure" in record for record in records):
            return "failed"
        errors = [pick(record) for record in records]
        if None in errors:
            return "not finite"
        return f"{max(errors):.1e}" if max(errors) else "0"

    return "| " + " | ".join([label, *map(cell, columns)]) + " |"


def table(images: list[str], names: list[str], records: list[Record]) -> Iterator[str]:
    columns = [[record for record in records if record["name"] == name] for name in names]
    yield "| " + " | ".join(["Image", *names]) + " |"
    yield "|---" * (1 + len(names)) + "|"
    for image in images:
        yield table_row(image, columns, functools.partial(lambda i, r: r["errors"][i], image))
    yield table_row("(largest score on a flat window)", columns, lambda r: r["largest_on_flat"])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--devices", nargs="+", default=["cuda", "cpu"], help="the first runs every variant")
    add("--libraries", nargs="*", choices=list(LIBRARIES), default=list(LIBRARIES))
    add("--images", nargs="+", choices=list(IMAGES), default=list(IMAGES), metavar="NAME")
    add("--size", type=int, default=512, help="the side of an image (default: %(default)s)")
    add("--windows", nargs="+", type=int, default=[8, 32], help="the sides of the templates")
    add("--output", type=Path, default=BENCH / "results" / "accuracy.json")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    images = {name: make_image(name, (arguments.size,) * 2) for name in arguments.images}
    records: list[Record] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        batches = [Batch(images, window, pool) for window in arguments.windows]
        ours = [run for batch in batches for run in autogpu_runs(batch, arguments.devices)]
        theirs = [run for batch in batches for run in library_runs(batch, arguments.libraries)]
        for record in measure(ours + theirs, pool):
            records.append(record)
            records.sort(key=lambda r: (r["name"], r["window"], r["variant"] or ""))
            write_json(arguments.output, {"size": arguments.size, "runs": records})
    names = list(dict.fromkeys(run.name for run in ours + theirs))
    print(*table(arguments.images, names, records), sep="\n")
    wrong = [record for record in records if record["name"] not in LIBRARIES and is_wrong(record)]
    for record in records:
        if record in wrong or "failure" in record:
            print("FAILED:", record)
    print(f"{len(ours) - len(wrong)} of {len(ours)} runs of autogpu pass; see {arguments.output}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
