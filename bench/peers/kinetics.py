"""The kinetic models as a JAX scan, and as C++ on one processor core."""

import ctypes
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import torch

from designs import design
from jobs import Job
from peers.timing import Call, Part, Peers

DT_MS, REVERSAL_MV = 0.02, 55.0  # the program's defaults
SAMPLED = 1000  # of the candidates, on the processor


class Experiment(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_void_p) for name in ("moves", "conducts", "volts", "trace")),
        *((name, ctypes.c_int) for name in ("rates", "steps", "samples")),
        *((name, ctypes.c_float) for name in ("dt", "reversal")),
    ]


def scanned(moves: Any, conducts: Any, volts: Any, trace: Any, candidates: Any) -> Any:
    one = jnp.eye(len(conducts))

    def balanced(flows: Any) -> Any:
        return flows - one * flows.sum(-1, keepdims=True)

    def hold(state: Any, step: Any) -> Any:
        voltage, samples = step
        rates = jnp.exp(candidates[:, 0] + candidates[:, 1] * voltage)
        change = balanced(jax.scipy.linalg.expm(balanced(jnp.tensordot(rates, moves, 1)) * DT_MS))

        def tick(state: Any, sample: Any) -> Any:
            p = state[0] + (state[0][:, :, None] * change).sum(1)
            return (p, state[1] + ((voltage - REVERSAL_MV) * (p @ conducts) - sample) ** 2), None

        return jax.lax.scan(tick, state, samples, unroll=8)

    start = jnp.tile(one[0], (len(candidates), 1)), jnp.zeros(len(candidates))
    return jnp.sqrt(jax.lax.scan(hold, start, (volts, trace))[0][1] / trace.size)


def on_one_core(job: Job, arrays: list[Any]) -> Call:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-std=c++20", "-O3", "-march=native", "-ffast-math", "-shared", "-fPIC"]
        source, library = Path(__file__).with_suffix(".cpp"), Path(folder, "kinetics.so")
        states = f"-DSTATES={job.window['S']}"
        subprocess.run(["g++", *flags, states, source, "-o", library], check=True)
        misfit = ctypes.CDLL(str(library)).misfit
    misfit.restype, misfit.argtypes = ctypes.c_float, [ctypes.POINTER(Experiment), ctypes.c_void_p]
    *shared, candidates = arrays
    counts = job.window["R"], job.window["K"], job.data["T"]
    experiment = Experiment(*(array.ctypes.data for array in shared), *counts, DT_MS, REVERSAL_MV)

    def score() -> torch.Tensor:
        return torch.tensor([misfit(experiment, row.ctypes.data) for row in arrays[-1][:SAMPLED]])

    return Part(lambda: score().cuda(), min(1, SAMPLED / len(candidates)))


def kinetics(job: Job) -> Peers:
    arrays = [design(job, name) for name in ("moves", "conducts", "volts", "trace", "candidates")]
    on_gpu = [jnp.asarray(array) for array in arrays]
    compiled = jax.jit(scanned)
    yield "JAX scan", lambda: lambda: compiled(*on_gpu)
    yield "one CPU core", lambda: on_one_core(job, arrays)
