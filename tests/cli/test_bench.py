"""bench/run.py, on a small job."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

DRIVER = Path(__file__).parents[2] / "bench" / "run.py"
JOB = {"program": "conv1d", "data": {"N": 999}, "window": {"K": 5}}
MARKS = {"target_ms": 1, "first_mark_ms": 2}


@pytest.mark.usefixtures("autogpu")
@pytest.mark.parametrize(
    "flags", ["--device=emulator", pytest.param("--emitted", marks=pytest.mark.gpu)]
)
def test_results_are_checked_and_merged(flags):
    jobs = {"broken": JOB | MARKS | {"window": {}}, "small": JOB | MARKS, "other": JOB | MARKS}
    Path("jobs.json").write_text(json.dumps(jobs))
    Path("results.json").write_text(json.dumps({"jobs": {"other": {"ms": 7}}}))
    line = "broken|small --jobs jobs.json --output results.json --budget 0 --no-peers"
    assert subprocess.run([sys.executable, DRIVER, *line.split(), flags]).returncode == 1

    results = json.loads(Path("results.json").read_text())["jobs"]
    assert results["other"] == {"ms": 7}
    assert "K" in results["broken"]["error"]
    assert {"ms", "untuned_ms", "variant", "extra_bytes"} <= set(results["small"])
    assert results["small"]["share_of_bound"] <= 1
    assert ("emitted_ms" in results["small"]) == (flags == "--emitted")
