"""usage: python -m peers JOBS.json JOB...

Prints a line of JSON for the plain copy, and then for each job. `diff` is a library's relative L2
distance from the job's first one, to show that all compute the same thing.
"""

import functools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy as cp
import jax
import torch

from jobs import load_jobs
from peers.libraries import Peers, conv, copy, lcc
from peers.timing import Shape, finish, milliseconds


def configure_libraries() -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.set_grad_enabled(False)
    jax.config.update("jax_default_matmul_precision", "highest")


def measure(peers: Peers) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    first = None
    for peer, prepare in peers:
        try:
            start = time.perf_counter()
            call = prepare()
            result = call()
            finish(result)
            cold = time.perf_counter() - start
            result = torch.from_dlpack(result)
            first = result.clone() if first is None else first
            diff = float((result - first).norm() / first.norm())
            ms = round(milliseconds(call), 4)
            rows[peer] = {"ms": ms, "first_call_s": round(cold, 2), "diff": diff}
        except Exception as error:  # a library that cannot do the job is a result too
            rows[peer] = {"error": repr(error)[:160]}
    return rows


@functools.cache  # a masked job is held to the libraries' times for the plain one
def measure_once(peers: Callable[..., Peers], *shapes: Shape) -> dict[str, dict[str, Any]]:
    return measure(peers(*shapes))


def report(job: str, peers: Callable[..., Peers], *shapes: Shape) -> None:
    print(json.dumps({"job": job, "libraries": measure_once(peers, *shapes)}), flush=True)
    torch.cuda.empty_cache()
    cp.fft.config.get_plan_cache().clear()
    cp.get_default_memory_pool().free_all_blocks()


def main(jobs_path: str, *names: str) -> None:
    configure_libraries()
    report("copy", copy)
    for job in load_jobs(Path(jobs_path)):
        if job.name in names:
            shapes = tuple(job.data.values()), tuple(job.window.values())
            report(job.name, lcc if job.is_lcc else conv, *shapes)


if __name__ == "__main__":
    main(*sys.argv[1:])
