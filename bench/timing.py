"""Runs commands in a scratch folder, cut off from this machine's settings, and times them."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Shell:
    folder: Path

    @property
    def cluster(self) -> Path:
        """Empty unless a case has started the test cluster in it."""
        return self.folder / "cluster"

    def environment(self) -> dict[str, str]:
        homes = ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "HELMFILE_CACHE_HOME"]
        return {
            **os.environ,
            **{name: str(self.folder / "peer-cache" / name) for name in homes},
            "TIERUP_CACHE": str(self.folder / "cache"),
            "KUBECONFIG": str(self.cluster / "kubeconfig"),
            "KUBECACHEDIR": str(self.folder / "peer-cache/kube"),
            "HELMFILE_UPGRADE_NOTICE_DISABLED": "1",
        }

    def attempt(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.folder, env=self.environment(), capture_output=True, text=True)

    def output(self, *command: str) -> str:
        done = self.attempt(*command)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def seconds(self, *command: str) -> float:
        environment = self.environment()
        with open(self.folder / "stderr.log", "w") as log:
            start = time.perf_counter()
            code = subprocess.call(command, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL, stderr=log)
            elapsed = time.perf_counter() - start
        if code != 0:
            sys.exit(f"{' '.join(command)} failed:\n{(self.folder / 'stderr.log').read_text()}")
        return elapsed

    def cost(self, *command: str) -> Cost:
        """Samples the process's own peak memory: what `wait4` reports would include Helm's."""
        with open(self.folder / "stderr.log", "w") as log:
            start = time.perf_counter()
            child = subprocess.Popen(command, cwd=self.folder, env=self.environment(), stdout=subprocess.DEVNULL, stderr=log)
            peak = 0
            while child.poll() is None:
                for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                    if line.startswith("VmHWM:"):
                        peak = int(line.split()[1])
                time.sleep(min(0.05, 0.001 + (time.perf_counter() - start) / 100))
            elapsed = time.perf_counter() - start
        if child.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{(self.folder / 'stderr.log').read_text()}")
        return Cost(elapsed, peak / 1024)

    def remove(self, *names: str) -> None:
        subprocess.check_call(["rm", "-rf", *names], cwd=self.folder)


def interleaved(runs: int, sides: Sequence[Callable[[], float]]) -> list[float]:
    """The median of each side. They take turns, so that a busy moment hits them alike."""
    rounds = [[side() for side in sides] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds)]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.02 else 1}f} ms"


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|" + "---|" * len(headings))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def growth_table(subject: str) -> None:
    table("Size", subject, "A tenth", "In full", "Growth in time", "In memory")


def growth_row(size: str, subject: str, tenth: Cost, full: Cost) -> None:
    cells = [f"{duration(it.seconds)}, {it.megabytes:.0f} MB" for it in (tenth, full)]
    row(size, subject, *cells, f"{full.seconds / tenth.seconds:.1f}x", f"{full.megabytes / tenth.megabytes:.1f}x")
