"""Times `lenc convert` of a long CSV file beside `numpy.loadtxt`, and fails if the goal is missed.

Usage: python3 xtask/csv_speed.py target/release/lenc [MEGABYTES]
"""

import io
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

LEAST_RATIO = 2.0
MOST_MEMORY_GROWTH = 1.25
BLOCK_ROWS = 10_000
LOADTXT = "import sys, numpy; numpy.loadtxt(sys.argv[1], delimiter=',', skiprows=1)"
# The peak memory of a process starts at its parent's, so a small program must start it.
PEAK_MEMORY = ["/usr/bin/time", "--format=%M", "--output"]


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def write_table(path: Path, megabytes: int) -> None:
    """Writes a clock in milliseconds and six channels of noise with five decimals."""
    block = io.StringIO()
    noise = np.random.default_rng(0).normal(scale=10, size=(BLOCK_ROWS, 6))
    np.savetxt(block, noise, fmt="%.5f", delimiter=",")
    lines = block.getvalue().splitlines()
    with path.open("w") as table:
        table.write("time (ms),ax,ay,az,gx,gy,gz\n")
        first = 0
        while table.tell() < megabytes * 1e6:
            table.write("".join(f"{n},{line}\n" for n, line in enumerate(lines, first)))
            first += BLOCK_ROWS


def measure(name: str, command: list[str], folder: Path) -> Cost:
    peak = folder / "peak"
    command = [*PEAK_MEMORY, str(peak), *command]
    start = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"{name} failed")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    cost = Cost(time.monotonic() - start, cpu_seconds, int(peak.read_text()) / 1024)
    print(f"{name}: {cost[0]:.1f} s, {cost[1]:.1f} s of CPU, {cost[2]:.0f} MiB")
    return cost


def main() -> None:
    lenc = sys.argv[1]
    megabytes = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = folder / "table.csv"
        convert = [lenc, "convert", str(table), "-o", str(folder / "table.npy")]
        write_table(table, megabytes // 20)
        short = measure(f"lenc, {megabytes // 20} MB", convert, folder)
        write_table(table, megabytes)
        ours = measure(f"lenc, {megabytes} MB", convert, folder)
        loadtxt = [sys.executable, "-c", LOADTXT, str(table)]
        theirs = measure(f"loadtxt {np.__version__}, {megabytes} MB", loadtxt, folder)
    ratio = theirs.cpu_seconds / ours.cpu_seconds
    print(f"lenc is {ratio:.1f} times as fast by CPU time; the goal is {LEAST_RATIO}")
    grows = ours.peak_megabytes > MOST_MEMORY_GROWTH * short.peak_megabytes
    if ratio < LEAST_RATIO or grows:
        sys.exit("the goal for speed or memory was missed")


if __name__ == "__main__":
    main()
