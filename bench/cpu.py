#!/usr/bin/env python3
"""Times conv and lcc on the cpu, through libflcc and untuned, beside SciPy and OpenCV.

The exit status is 1 if a result is wrong, or if either geometric mean is behind.
"""

import argparse
import ctypes
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal

from command import BENCH, BIN, Array
from results import Record, write_json

WINDOWS = (3, 7, 15, 31, 63)
OPERATIONS = {"conv": 1, "lcc": 3}  # as in flcc.h
Call = Callable[[], Any]


class Problem(ctypes.Structure):
    """flcc_problem. Zero is the default of every field that is not set below."""

    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("operation", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("image", ctypes.c_int64 * 3),
        ("window", ctypes.c_int64 * 3),
        ("batch", ctypes.c_int64),
        ("bank", ctypes.c_int64),
        ("type", ctypes.c_int32),
        ("template_type", ctypes.c_int32),
        ("output_type", ctypes.c_int32),
        ("mode", ctypes.c_int32),
        ("border", ctypes.c_int32),
        ("strict", ctypes.c_int32),
        ("border_value", ctypes.c_double),
        ("anchor", ctypes.c_int64 * 3),
        ("mask", ctypes.c_void_p),
        ("image_mask", ctypes.c_void_p),
        ("device", ctypes.c_char_p),
        ("database", ctypes.c_char_p),
        ("tuning_seconds", ctypes.c_double),
        ("effort", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
    )


def address(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


@contextmanager
def planned(
    flcc: ctypes.CDLL, operation: str, image: Array, kernel: Array, result: Array
) -> Iterator[tuple[Call, str]]:
    """A call that fills `result`, and the name of its variant."""

    def require(status: int) -> None:
        if status != 0:
            sys.exit(flcc.flcc_last_error().decode())

    flcc.flcc_last_error.restype = flcc.flcc_plan_variant.restype = ctypes.c_char_p
    problem = Problem(ctypes.sizeof(Problem), OPERATIONS[operation], 2, image.shape, kernel.shape)
    problem.batch = problem.bank = 1
    problem.type = 9  # FLCC_F32
    problem.anchor = (-1, -1, -1)
    problem.device = b"cpu"
    plan = ctypes.c_void_p()
    with tempfile.TemporaryDirectory() as empty:
        problem.database = os.fsencode(Path(empty) / "none.db")
        require(flcc.flcc_plan_create(ctypes.byref(plan), ctypes.byref(problem), address(kernel)))
    try:
        yield (
            lambda: require(flcc.flcc_execute(plan, address(image), address(result), None)),
            flcc.flcc_plan_variant(plan).decode(),
        )
    finally:
        flcc.flcc_plan_destroy(plan)


def libraries(operation: str, image: Array, kernel: Array, result: Array) -> dict[str, Call]:
    """Those that can are given their output array, as ours is."""
    if operation == "lcc":
        return {
            "OpenCV matchTemplate": lambda: cv2.matchTemplate(
                image, kernel, cv2.TM_CCOEFF_NORMED, result
            )
        }
    flipped = kernel[::-1, ::-1].copy()
    calls: dict[str, Call] = {
        "OpenCV filter2D": lambda: cv2.filter2D(
            image, -1, flipped, result, borderType=cv2.BORDER_CONSTANT
        ),
        "SciPy fftconvolve": lambda: scipy.signal.fftconvolve(image, kernel, "same"),
        "SciPy oaconvolve": lambda: scipy.signal.oaconvolve(image, kernel, "same"),
    }
    if len(kernel) <= 7:  # beyond that it takes seconds
        calls["SciPy ndimage"] = lambda: scipy.ndimage.convolve(image, kernel, result, "constant")
    return calls


def share_of_bound(operation: str, image: Array, kernel: Array, result: Array) -> float:
    """Our worst error: of all outputs of conv, and of a grid of lcc's that includes the edges."""
    wide = kernel.astype(float)
    if operation == "conv":
        exact = scipy.signal.fftconvolve(image.astype(float), wide, "same")
        return float(np.abs(result - exact).max() / (1e-5 * np.abs(wide).sum() * image.max()))
    grid = np.ix_(*(np.linspace(0, extent - 1, 40).astype(int) for extent in result.shape))
    windows = np.lib.stride_tricks.sliding_window_view(image, kernel.shape)[grid]
    exact = [np.corrcoef(w, wide.ravel())[0, 1] for w in windows.reshape(-1, kernel.size)]
    return float(np.abs(result[grid].ravel() - exact).max() / 1e-4)


def least_ms(calls: dict[str, Call], rounds: int) -> dict[str, float]:
    """Taking turns spreads any disturbance over all. A turn lasts at least 50 ms."""
    least = dict.fromkeys(calls, float("inf"))
    for _ in range(rounds):
        for name, call in calls.items():
            end = time.perf_counter() + 0.05
            while (start := time.perf_counter()) < end:
                call()
                least[name] = min(least[name], round(1e3 * (time.perf_counter() - start), 3))
    return least


def measure(flcc: ctypes.CDLL, operation: str, image: Array, window: int, rounds: int) -> Record:
    kernel = np.random.default_rng(window).standard_normal((window, window), np.float32)
    shape = [extent - (window - 1 if operation == "lcc" else 0) for extent in image.shape]
    ours, theirs = np.full(shape, np.nan, np.float32), np.zeros(shape, np.float32)
    with planned(flcc, operation, image, kernel, ours) as (call, variant):
        times = least_ms({"ms": call, **libraries(operation, image, kernel, theirs)}, rounds)
    ms = times.pop("ms")
    return {
        "ms": ms,
        "variant": variant,
        "share_of_bound": round(share_of_bound(operation, image, kernel, ours), 4),
        "library": min(times, key=times.__getitem__),
        "library_ms": min(times.values()),
        "libraries": times,
    }


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(line for line in lines if line.startswith("model name")).partition(": ")[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=BIN.parent / "lib/libflcc.so")
    parser.add_argument("--output", type=Path, default=BENCH / "results/cpu.json")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--side", type=int, default=2048, help="of the square image")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.rounds) < 1 or arguments.side < max(WINDOWS):
        parser.error(f"--threads and --rounds must be at least 1, and --side {max(WINDOWS)}")
    if not arguments.library.exists():
        parser.error(f"there is no {arguments.library}; build it, or name it with --library")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ["AUTOGPU_THREADS"] = str(arguments.threads)
    cv2.setNumThreads(arguments.threads)
    flcc = ctypes.CDLL(str(arguments.library.resolve()))
    image = np.random.default_rng(0).random((arguments.side, arguments.side), np.float32)

    print("| Job | ms | Variant | Best library | ms | Speed-up |\n|---|---|---|---|---|---|")
    jobs: dict[str, Record] = {}
    means = {}
    for operation in OPERATIONS:
        speedups = []
        for window in WINDOWS:
            name = f"{operation}-{window}"
            with scipy.fft.set_workers(arguments.threads):
                job = jobs[name] = measure(flcc, operation, image, window, arguments.rounds)
            speedups.append(job["library_ms"] / job["ms"])
            print(
                f"| {name} | {job['ms']:.1f} | `{job['variant']}` | {job['library']} "
                f"| {job['library_ms']:.1f} | {speedups[-1]:.2f} |",
                flush=True,
            )
        means[operation] = round(statistics.geometric_mean(speedups), 2)

    versions = {"OpenCV": cv2.__version__, "SciPy": scipy.__version__}
    setting = {"cpu": processor(), "threads": arguments.threads, "side": arguments.side}
    write_json(arguments.output, {**setting, "versions": versions, "means": means, "jobs": jobs})
    print("\nGeometric means:", ", ".join(f"{name} {mean}" for name, mean in means.items()))
    wrong = [name for name, job in jobs.items() if not job["share_of_bound"] <= 1]
    if wrong:
        print("Outside the error bound:", ", ".join(wrong), file=sys.stderr)
    return int(bool(wrong) or min(means.values()) <= 1)


if __name__ == "__main__":
    sys.exit(main())
