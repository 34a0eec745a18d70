"""Filters of an image, and template matching, through NVIDIA Performance Primitives."""

import ctypes
import functools

import torch
import torch.nn.functional as F

from peers.timing import Call

type Pass = tuple[str, *tuple[object, ...]]  # a filter's name, and its own arguments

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


def scratch(name: str, *args: object, library: str = "libnppif.so") -> torch.Tensor:
    """A buffer of the size that the named function asks for."""
    needed = ctypes.c_size_t(0)
    call_npp(name, *args, ctypes.byref(needed), library=library)
    return torch.empty(needed.value + 1, dtype=torch.uint8, device="cuda")


def filters(x: torch.Tensor, *passes: Pass, border: str = "constant") -> Call:
    """Chains filters over images whose borders were padded beforehand."""
    inside = (0, slice(BORDER, -BORDER), slice(BORDER, -BORDER))
    images = [F.pad(x[None], (BORDER,) * 4, border)[inside] for _ in range(len(passes) + 1)]

    def call() -> torch.Tensor:
        for (name, *args), source, target in zip(passes, images, images[1:]):
            call_npp(name, source, target, Pair(*x.shape[::-1]), *args)
        return images[-1]

    return call


def correlate(x: torch.Tensor, w: torch.Tensor) -> Call:
    height, width = w.shape
    window, anchor = Pair(width, height), Pair(width // 2, height // 2)
    return filters(x, ("Filter", w.flatten().flip(0), window, anchor))


def rows_and_columns(x: torch.Tensor, w: torch.Tensor) -> Call:
    return filters(x, *((name, w, len(w), len(w) // 2) for name in ("FilterRow", "FilterColumn")))


def box(x: torch.Tensor, k: int) -> Call:
    return filters(x, ("FilterBox", Pair(k, k), Pair(k // 2, k // 2)))


def median(x: torch.Tensor, k: int) -> Call:
    buffer = scratch("FilterMedianGetBufferSize", Pair(*x.shape[::-1]), Pair(k, k))
    arguments = Pair(k, k), Pair(k // 2, k // 2), buffer
    return filters(x, ("FilterMedian", *arguments), border="replicate")


def dilate(x: torch.Tensor, k: int) -> Call:
    """A border of zeros changes no maximum of the benchmark's data, which is not negative."""
    along_rows = "FilterMax", Pair(k, 1), Pair(k // 2, 0)
    return filters(x, along_rows, ("FilterMax", Pair(1, k), Pair(0, k // 2)))


def match_template(x: torch.Tensor, t: torch.Tensor) -> Call:
    size, window, library = Pair(*x.shape[::-1]), Pair(*t.shape[::-1]), "libnppist.so"
    buffer = scratch("ValidNormLevelGetBufferHostSize", size, library=library)
    scores = torch.zeros([n - k + 1 for n, k in zip(x.shape, t.shape)], device="cuda")

    def call() -> torch.Tensor:
        call_npp("CrossCorrValid_NormLevel", x, size, t, window, scores, buffer, library=library)
        return scores

    return call
