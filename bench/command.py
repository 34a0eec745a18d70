"""Runs the autogpu command on NumPy arrays."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
BIN = ROOT / "bin" if (ROOT / "bin").is_dir() else ROOT / "build" / "bin"  # a package or a checkout


def invoke(folder: Path, command: str, source: str, arrays: dict[str, Array], *flags: str) -> Any:
    (folder / "program.dsp").write_text(source)
    for name, array in arrays.items():
        np.save(folder / name, array)
    files = [f"{name}={name}.npy" for name in arrays]
    line = [str(BIN / "autogpu"), command, "program.dsp", *files, "--json", *flags]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip()[-300:])
    return json.loads(done.stdout)


def run(source: str, arrays: dict[str, Array], device: str, variant: str | None = None) -> Array:
    """The one output of a program, with an empty tuning database."""
    flags = ["-o", "output.npy", "--device", device, "--db", "empty.sqlite"]
    flags += ["--variant", variant] if variant else []
    with tempfile.TemporaryDirectory(prefix="autogpu-bench-") as folder:
        invoke(Path(folder), "run", source, arrays, *flags)
        output: Array = np.load(Path(folder, "output.npy"))
    return output


def variants(source: str, arrays: dict[str, Array], device: str) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="autogpu-bench-") as folder:
        listed = invoke(Path(folder), "variants", source, arrays, "--device", device)
    return [variant["id"] for variant in listed]
