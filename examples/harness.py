"""What the applications share: running a program on NumPy arrays, and their command line."""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "bin" if (ROOT / "bin").is_dir() else ROOT / "build" / "bin"  # a package or a checkout


def output_names(program: Path) -> list[str]:
    statements = re.findall(r"^output ([\w, ]+)=", program.read_text(), flags=re.MULTILINE)
    return re.findall(r"\w+", " ".join(statements))


def run(
    program: Path,
    /,
    *,
    device: str = "auto",
    params: Mapping[str, object] | None = None,
    **arrays: ArrayLike,
) -> dict[str, Array]:
    """The outputs of `autogpu run`, by name, for these inputs and setups."""
    with tempfile.TemporaryDirectory(prefix="autogpu-") as scratch:
        line = [str(BIN / "autogpu"), "run", str(program.resolve()), "--device", device, "--json"]
        line += [f"-D{name}={value}" for name, value in (params or {}).items()]
        line += [f"-o{name}=output-{name}.npy" for name in output_names(program)]
        for name, array in arrays.items():
            np.save(Path(scratch, name), array)
            line.append(f"{name}={name}.npy")
        done = subprocess.run(line, cwd=scratch, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        outputs = json.loads(done.stdout)["outputs"]
        return {output["name"]: np.load(Path(scratch, output["file"])) for output in outputs}


def main(application: Callable[[str], Figure]) -> None:
    """Calls the application with the device that the user names, and saves its picture."""
    parser = argparse.ArgumentParser(description=application.__doc__)
    parser.add_argument("--device", default="auto", help="as for `autogpu run`")
    parser.add_argument(
        "--picture", type=Path, default=Path("result.png"), help="the file to write"
    )
    arguments = parser.parse_args()
    application(arguments.device).savefig(arguments.picture)
    print(f"The picture is in {arguments.picture}")
