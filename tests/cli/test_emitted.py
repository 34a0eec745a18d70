"""Generated files leave out what they do not use, so each strategy's must be seen to be whole."""

import re
import subprocess
from pathlib import Path

import pytest

CASES = (Path(__file__).parents[1] / "codegen" / "strategies.cases").read_text().split("## ")[1:]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.partition("\n")[0])
def test_the_file_of_each_strategy_is_whole_for_device_and_host(autogpu, case):
    Path("case.dsp").write_text("# " + case)
    recipe = re.search(r"^# recipe: (.*)", case, re.MULTILINE)
    flags = ["--strict"] * ("\n# strict\n" in case)
    autogpu("compile case.dsp -o case.cu --variant", recipe[1] if recipe else "general", *flags)
    command = ["nvcc", "-c", "-arch=compute_80", "-fdevice-syntax-only", "case.cu"]
    built = subprocess.run(command, capture_output=True, text=True)
    assert (built.returncode, built.stdout + built.stderr) == (0, "")
