"""Programs that get ready side by side, and then use the GPU in turns."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from results import Record

WAITING = {"waiting": True}


class Child:
    """A program that prints its findings as lines of JSON, and WAITING when it wants an order.

    It is ended with its own children on leaving a `with` block, or when it takes too long.
    """

    def __init__(self, command: list[str], folder: Path) -> None:
        self.folder = folder
        self.error = ""
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,
            process_group=0,
        )

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
        self.process.communicate()
        self.log.close()

    def end(self, error: str = "") -> None:
        self.error = self.error or error
        self.send(signal.SIGKILL)

    def send(self, number: signal.Signals) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)

    def findings(self, limit_s: float) -> Iterator[Record]:
        """What it prints until it waits or exits; last comes an "error" if it has failed."""
        alarm = threading.Timer(limit_s, self.end, [f"no answer in {limit_s:.0f} s"])
        alarm.start()
        try:
            for line in self.process.stdout or ():
                if line.startswith(b"{") and line.endswith(b"}\n"):
                    if (record := json.loads(line)) == WAITING:
                        return
                    yield record
            status = self.process.wait()
        finally:
            alarm.cancel()
        if status != 0:
            self.log.seek(0)
            log = " ".join(self.log.read().decode(errors="replace")[-600:].split())
            yield {"error": self.error or f"status {status}: {log}"}

    def answer(self, limit_s: float) -> Record:
        return {key: value for record in self.findings(limit_s) for key, value in record.items()}

    def order(self, **fields: object) -> "Child":
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # its findings will say why
            self.process.stdin.write(json.dumps(fields).encode() + b"\n")
        return self


@contextlib.contextmanager
def paused(children: Sequence[Child]) -> Iterator[None]:
    for child in children:
        child.send(signal.SIGSTOP)
    yield
    for child in children:
        child.send(signal.SIGCONT)
