#!/usr/bin/env python3
"""Times autogpu and the libraries on the speed suite, one at a time, and merges the results."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from command import BENCH, BIN, ROOT
from images import PHOTOGRAPHS, cut, make_image
from jobs import Job, load_jobs
from results import Record, Results, has_failed, table_heading, table_row, write_json

PATIENCE_S = 120  # for one step, beyond any tuning budget


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default=".", metavar="JOB_REGEX", help="which jobs to run")
    add("--output", type=Path, default=BENCH / "results" / "h100.json", help="results to merge in")
    add("--budget", type=float, default=6, help="seconds of tuning a job (default: %(default)s)")
    add("--no-peers", action="store_true", help="leave the libraries out")
    add("--emitted", action="store_true", help="also build each tuned .cu with nvcc, and time it")
    add("--nvcc-flags", type=shlex.split, default=[], help="as in --nvcc-flags=-arch=native")
    add("--trials", type=Path, help="write every candidate's time to this file")
    add("--db", type=Path, help="keep the tuning database in this file")
    add("--jobs", type=Path, default=BENCH / "jobs.json", help="another list of jobs")
    add("--device", choices=["cuda", "emulator"], default="cuda")
    return parser.parse_args()


def run_step(command: list[str], folder: Path, limit_s: float = PATIENCE_S) -> Record:
    """Merges the lines of JSON that a command prints, and adds "error" if it fails."""
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=limit_s)
        output, error = done.stdout, ""
        if done.returncode != 0:
            error = f"status {done.returncode}: {done.stderr.decode(errors='replace')[-600:]}"
    except subprocess.TimeoutExpired as late:
        output, error = late.stdout or b"", f"no answer in {limit_s:.0f} s"
    except OSError as failure:
        output, error = b"", str(failure)
    record: Record = {}
    for line in output.splitlines():
        if line.startswith(b"{") and line.endswith(b"}"):
            record |= json.loads(line)
    return record | ({"error": " ".join(error.split())} if error else {})


def save_images(job: Job, folder: Path) -> Record:
    """The files of each case. A photograph also meets a template cut from it, as it does in use."""
    cases: Record = {}
    for name in job.images:
        height, width = job.data.values()
        image = make_image(name, (height, width))
        np.save(folder / f"{name}.npy", image)
        cases[name] = {"input": f"{name}.npy"}
        if name in PHOTOGRAPHS:
            np.save(folder / f"{name} cut.npy", cut(image, tuple(job.window.values())))
            cases[f"{name}, cut template"] = cases[name] | {"kernel": f"{name} cut.npy"}
    return cases


def measure_autogpu(job: Job, folder: Path, arguments: argparse.Namespace) -> Record:
    folder.mkdir()
    request = {
        "program": str(ROOT / "examples" / f"{job.program}.dsp"),
        "sizes": job.data | job.window,
        "is_lcc": job.is_lcc,
        "images": save_images(job, folder),
        "device": arguments.device,
        "budget_s": arguments.budget,
        "database": str(arguments.db.resolve() if arguments.db else folder / "tuned.sqlite"),
        "emit": arguments.emitted,
    }
    command = [str(BIN / "autogpu-bench"), json.dumps(request)]
    return run_step(command, folder, arguments.budget + PATIENCE_S)


def build_emitted(folder: Path, nvcc_flags: list[str]) -> Record:
    """The untimed run at the end lets the driver compile and cache any PTX, in parallel."""
    for command in (
        ["nvcc", "-c", *nvcc_flags, "job.cu"],
        ["nvcc", "-O2", "-I.", f"-I{ROOT}", str(BENCH / "time_emitted.cu"), "job.o", "-o", "timer"],
        ["./timer"],
    ):
        if error := run_step(command, folder).get("error"):
            return {"error": f"{command[0]}: {error}"}
    return {}


def measure_emitted(folders: dict[str, Path], nvcc_flags: list[str], results: Results) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(lambda path: build_emitted(path, nvcc_flags), folders.values()))
    for (name, folder), failure in zip(folders.items(), failures):
        record = failure or run_step(["./timer"], folder)
        print(name, "emitted:", record.get("error") or record["ms"], flush=True)
        results.add_emitted(name, record)


def measure_libraries(jobs: list[Job], jobs_path: Path, results: Results) -> bool:
    command = [sys.executable, "-m", "peers", str(jobs_path.resolve()), *(j.name for j in jobs)]
    with subprocess.Popen(command, cwd=BENCH, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            if line.startswith('{"job"'):
                report = json.loads(line)
                rows = report["libraries"]
                results.add_libraries(report["job"], rows)
                figures = (f"{name} {row.get('ms') or row['error']}" for name, row in rows.items())
                print(report["job"], "|", "; ".join(figures), flush=True)
    return process.returncode == 0


def measure_jobs(jobs: list[Job], arguments: argparse.Namespace, results: Results) -> None:
    trials: Record = {}
    emitted: dict[str, Path] = {}
    print(table_heading())
    with tempfile.TemporaryDirectory(prefix="autogpu-bench-") as scratch:
        for job in jobs:
            folder = Path(scratch, job.name)
            record = measure_autogpu(job, folder, arguments)
            print(table_row(job, record), flush=True)
            trials[job.name] = record.pop("trials", [])
            results.add_job(job.name, record.pop("gpu", None), record)
            if arguments.trials:
                write_json(arguments.trials, trials)
            if arguments.emitted and not has_failed(record):
                emitted[job.name] = folder
        measure_emitted(emitted, arguments.nvcc_flags, results)


def main() -> int:
    arguments = parse_arguments()
    jobs = [job for job in load_jobs(arguments.jobs) if re.search(arguments.pattern, job.name)]
    if not jobs:
        raise SystemExit(f"no job matches {arguments.pattern}")
    results = Results(arguments.output)
    measure_jobs(jobs, arguments, results)
    libraries_ran = arguments.no_peers or measure_libraries(jobs, arguments.jobs, results)
    rows = [table_row(job, results.jobs[job.name]) for job in jobs]
    print("", table_heading(), *rows, f"The results are in {arguments.output}", sep="\n")
    return int(not libraries_ran or any(has_failed(results.jobs[job.name]) for job in jobs))


if __name__ == "__main__":
    sys.exit(main())
