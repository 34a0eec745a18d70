"""Times the libraries for run.py, on the jobs named; "copy" is a plain copy.

It first calls each once, so that it compiles, and then waits for a line on its input before it
times them. It prints a line of JSON for each job. `diff` is a library's relative L2 distance from
the job's first one, to show that all compute the same thing.
"""

import argparse
import contextlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cupy as cp
import jax
import torch

from child import WAITING
from jobs import Job, load_jobs
from peers import (
    cufft,
    formulas,
    kinetics,
    matrices,
    motion,
    pipelines,
    products,
    restoration,
    signals,
)
from peers.timing import Peers, finish, milliseconds, rand
from results import Record

BY_PROGRAM: dict[str, Callable[[Job], Peers]] = {
    **dict.fromkeys(("conv1d", "conv2d", "conv2d_batch", "conv3d"), products.conv),
    **dict.fromkeys(("lcc1d", "lcc2d", "lcc2d_disc", "lcc3d"), products.lcc),
    **dict.fromkeys(("gauss2d", "gauss3d"), pipelines.gauss),
    **dict.fromkeys(("iir", "iir_channels"), pipelines.iir),
    "sharpen": partial(pipelines.pipeline, formulas.sharpen, 1),
    "harris": partial(pipelines.pipeline, formulas.harris, 1),
    "lucas_kanade": partial(pipelines.pipeline, formulas.lucas_kanade, 2),
    "steerable": pipelines.steerable,
    "box": pipelines.box,
    "median": pipelines.median,
    "dilate": pipelines.dilate,
    "resample": pipelines.resample,
    "spectrogram": pipelines.spectrogram,
    "cumsum": signals.cumsum,
    "matmul": matrices.matmul,
    "neighbours/neighbours": matrices.nearest,
    "kmeans/step": matrices.kmeans_step,
    "flow/flow": motion.flow,
    "piv/piv": motion.piv,
    "panorama/panorama": restoration.panorama,
    "deconvolve/deconvolve": restoration.deconvolve,
    "kinetics/kinetics": kinetics.kinetics,
    "radar/radar": signals.radar,
    "stream/stream": signals.stream,
}


def configure_libraries() -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.set_grad_enabled(False)
    jax.config.update("jax_default_matmul_precision", "highest")


def release_memory() -> None:
    torch.cuda.empty_cache()
    cp.fft.config.get_plan_cache().clear()
    cp.get_default_memory_pool().free_all_blocks()


def copy() -> Peers:
    """The floor for a job of 2^26 samples."""
    x, y = rand((8192, 8192)), rand((8192, 8192))
    yield "device copy", lambda: lambda: y.copy_(x)


def peers_of(job: Job, only_contenders: bool) -> Peers:
    for peer, prepare in BY_PROGRAM[job.program](job):
        if not only_contenders or peer in job.contenders:
            yield peer, prepare


def rehearse(peers: Peers) -> None:
    """The libraries keep what they compile. One that fails here is recorded when it fails again."""
    for _, prepare in peers:
        with contextlib.suppress(Exception):
            finish(prepare()())


def measure(peers: Peers) -> dict[str, Record]:
    rows: dict[str, Record] = {}
    first = None
    for peer, prepare in peers:
        try:
            call = prepare()
            result = call()
            finish(result)
            result = torch.from_dlpack(result)
            first = result.clone() if first is None else first
            same = first[: len(result)]
            diff = float((result - same).norm() / same.norm())
            rows[peer] = {"ms": round(milliseconds(call), 4), "diff": diff}
        except Exception as error:  # a library that cannot do the job is a result too
            rows[peer] = {"error": repr(error)[:160]}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("--contenders", action="store_true")
    parser.add_argument("names", nargs="+")
    arguments = parser.parse_args()
    sources: dict[str, Callable[[], Peers]] = {"copy": copy}
    for job in load_jobs(arguments.jobs):
        sources[job.name] = partial(peers_of, job, arguments.contenders)

    configure_libraries()
    for name in arguments.names:
        rehearse(sources[name]())
        release_memory()
    print(json.dumps(WAITING), flush=True)
    input()
    cufft.fastest_fft_size.cache_clear()  # it was chosen on a busy GPU
    for name in arguments.names:
        print(json.dumps({"job": name, "libraries": measure(sources[name]())}), flush=True)
        release_memory()


if __name__ == "__main__":
    main()
