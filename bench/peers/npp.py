"""Correlation of an image, plain and normalised, through NVIDIA Performance Primitives."""

import ctypes
import functools
from collections.abc import Callable

import torch
import torch.nn.functional as F

BORDER = 128

load_library = functools.cache(ctypes.CDLL)


class Pair(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("limits", ctypes.c_int * 4),
        ("shared", ctypes.c_size_t),
        ("rest", ctypes.c_int * 4),
    )


def call_npp(name: str, *args: object, library: str = "libnppif.so") -> None:
    """A tensor is passed as its pointer, and a 2D one also as its row pitch."""
    gpu = torch.cuda.get_device_properties(0)
    limits = (0, gpu.multi_processor_count, gpu.max_threads_per_multi_processor, 1024)
    context = StreamContext(None, limits, 48 << 10, (gpu.major, gpu.minor, 0, 0))
    flat: list[object] = []
    for arg in args:
        if isinstance(arg, torch.Tensor):
            flat += [ctypes.c_void_p(arg.data_ptr())] + [4 * arg.stride(0)] * (arg.ndim == 2)
        else:
            flat.append(arg)
    status = getattr(load_library(library), f"nppi{name}_32f_C1R_Ctx")(*flat, context)
    if status < 0:
        raise RuntimeError(f"{name}: NPP status {status}")


def inside_zeros(x: torch.Tensor) -> torch.Tensor:
    return F.pad(x[None], (BORDER,) * 4, "constant")[0, BORDER:-BORDER, BORDER:-BORDER]


def correlate(x: torch.Tensor, w: torch.Tensor) -> Callable[[], torch.Tensor]:
    source, target, taps = inside_zeros(x), inside_zeros(x), w.flatten().flip(0)
    height, width = w.shape
    window, anchor = Pair(width, height), Pair(width // 2, height // 2)

    def call() -> torch.Tensor:
        call_npp("Filter", source, target, Pair(*x.shape[::-1]), taps, window, anchor)
        return target

    return call


def match_template(x: torch.Tensor, t: torch.Tensor) -> Callable[[], torch.Tensor]:
    statistics = functools.partial(call_npp, library="libnppist.so")
    size, window, needed = Pair(*x.shape[::-1]), Pair(*t.shape[::-1]), ctypes.c_size_t(0)
    statistics("ValidNormLevelGetBufferHostSize", size, ctypes.byref(needed))
    scratch = torch.empty(needed.value + 1, dtype=torch.uint8, device="cuda")
    scores = torch.zeros([n - k + 1 for n, k in zip(x.shape, t.shape)], device="cuda")

    def call() -> torch.Tensor:
        statistics("CrossCorrValid_NormLevel", x, size, t, window, scores, scratch)
        return scores

    return call
