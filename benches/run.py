#!/usr/bin/env python3
"""Times holes beside its peers, through every command, and as its input grows. Prints the tables of docs/speed.md.

Needs Debian 12 with gcc, pahole and time installed. The inputs, about 3 GB, are fetched into --folder once.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOLES = ROOT / "target/release/holes"
KERNEL = "linux-image-6.12-cloud-amd64-dbg"
# The name of each input, its package, and a pattern of which the largest match is taken.
PACKAGES = {
    "vmlinux": (KERNEL, "*/boot/vmlinux-*"),
    "xfs.ko": (KERNEL, "*/xfs.ko"),
    "libjvm.debug": ("openjdk-17-dbg", "*.debug"),
    "librados.debug": ("librados2-dbg", "*.debug"),
    "libc.debug": ("libc6-dbg", "*.debug"),
    "python": ("python3.11-dbg", "*/bin/python3.11d"),
    "libstdc++.so": ("libstdc++6-12-dbg", "*/libstdc++.so.6.0.*"),
    "libstdc++.a": ("libstdc++6-12-dbg", "*/libstdc++.a"),
    "librbd.debug": ("librbd1-dbg", "*.debug"),
    "libpetsc": ("libpetsc-real3.18-dbg", "*/libpetsc_real*.so.*"),
    "libgsl.debug": ("libgsl-dbg", "*.debug"),
    "stimfit.debug": ("stimfit-dbg", "*.debug"),
}
# FILE, TYPE and LOCK stand for the input, one of its types and its snapshot.
COMMANDS = [
    "FILE -C TYPE",
    "FILE -C TYPE --at 8",
    "FILE --sizes",
    "FILE --all",
    "FILE --all -R",
    "FILE --all --as arm",
    "FILE --all --format c",
    "FILE --all --format json",
    "FILE --all --format markdown",
    "FILE --format sarif",
    "FILE --format html",
    "verify FILE",
    "snapshot FILE -o LOCK",
    "diff LOCK FILE",
    "check FILE --baseline LOCK",
    "FILE -j1",
]

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def once(command: Command) -> Cost | None:
    """The cost of one run, unless it fails. GNU time measures memory, since a child inherits Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        started = time.perf_counter()
        timed: Command = ["/usr/bin/time", "-f", "%M", "-o", report.name, *command]
        failed = subprocess.call(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return None if failed else Cost(time.perf_counter() - started, int(report.read()) / 1024)


def medians(commands: Sequence[Command], rounds: int) -> list[Cost | None]:
    """The commands take turns, so that a slow moment costs each alike."""

    def median(runs: Sequence[Cost | None]) -> Cost | None:
        costs = [cost for cost in runs if cost]
        if len(costs) < len(runs):
            return None
        return Cost(statistics.median(c.seconds for c in costs), statistics.median(c.megabytes for c in costs))

    table = [[once(command) for command in commands] for _ in range(rounds)]
    return [median(runs) for runs in zip(*table, strict=True)]


def prints_anything(command: Command) -> bool:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        return bool(process.stdout and process.stdout.read(1))


def must(cost: Cost | None) -> Cost:
    return cost or sys.exit("holes failed on an input")


def show(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def unpack(package: str, pattern: str, into: Path) -> list[Path]:
    """The files of a package that match a pattern."""
    if package == KERNEL:
        needs = subprocess.check_output(["apt-cache", "depends", package], text=True).split()
        package = needs[needs.index("Depends:") + 1]
    subprocess.run(["apt-get", "-qq", "download", package], cwd=into, check=True, stderr=subprocess.DEVNULL)
    script = 'dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards "$0" && rm ./*.deb'
    subprocess.run(["sh", "-c", script, pattern], cwd=into, check=True)
    return sorted(path for path in into.rglob("*") if path.is_file() and not path.is_symlink())


def fetch(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            files = unpack(*PACKAGES[name], Path(scratch))
            max(files, key=lambda path: path.stat().st_size).rename(folder / name)
    return folder / name


def peers(folder: Path, rounds: int) -> None:
    if not shutil.which("layout-audit"):
        subprocess.run(["cargo", "install", "-q", "layout-audit", "--version", "0.5.0"], check=True)
    subprocess.run(["cargo", "build", "-q"], cwd=ROOT, check=True)

    def row(file: Path) -> list[object]:
        ours: list[Command] = [[HOLES, file], [HOLES, file, "--all", "--format", "c"]]
        theirs: list[Command] = [
            ["pahole", "-F", "dwarf", f"-j{os.cpu_count()}", file],
            ["layout-audit", "inspect", file],
        ]
        costs = medians(ours + theirs, rounds)
        worst = Cost(max(must(c).seconds for c in costs[:2]), max(must(c).megabytes for c in costs[:2]))
        # pahole can give up without a word, and with status 0.
        costs[2:] = [cost if cost and prints_anything(c) else None for c, cost in zip(theirs, costs[2:], strict=True)]
        rivals = [cost for cost in costs[2:] if cost]
        speed = f"{min(c.seconds for c in rivals) / worst.seconds:.1f}" if rivals else ""
        memory = f"{worst.megabytes / min(c.megabytes for c in rivals):.0%}" if rivals else ""
        return [file.name, worst, *(cost or "fails" for cost in costs[2:]), speed, memory]

    files = [*(fetch(folder, name) for name in PACKAGES), ROOT / "target/debug/holes", firmware(folder)]
    show(["Input", "holes", "pahole", "layout-audit", "Times as fast", "Memory"], map(row, files))


def inflating(folder: Path, rounds: int) -> None:
    def row(name: str) -> list[object]:
        file = fetch(folder, name)
        bare: Command = ["cargo", "bench", "-q", "--bench", "inflate", "--", file]
        runs = [(float(subprocess.check_output(bare, cwd=ROOT)), must(once([HOLES, file]))) for _ in range(rounds)]
        floor, ours = statistics.median(s for s, _ in runs), statistics.median(cost.seconds for _, cost in runs)
        return [name, f"{floor:.3f} s", f"{ours:.3f} s", f"{ours / floor:.2f}"]

    names = ["libjvm.debug", "librbd.debug", "librados.debug", "stimfit.debug"]
    show(["Input", "Inflating", "holes", "Ratio"], map(row, names))


def commands(folder: Path, rounds: int) -> None:
    columns = []
    for name, record in [("vmlinux", "task_struct"), ("libjvm.debug", "JavaThread")]:
        words = {"FILE": str(fetch(folder, name)), "TYPE": record, "LOCK": str(folder / f"{name}.lock")}
        lines = [[str(HOLES), *(words.get(word, word) for word in line.split())] for line in ["FILE", *COMMANDS]]
        usual, *others = map(must, medians(lines, rounds))
        columns.append([f"{cost.seconds / usual.seconds:.2f}" for cost in others])
    show(["Command", "vmlinux", "libjvm.debug"], zip((f"`{line}`" for line in COMMANDS), *columns, strict=True))


def compiled(output: Path, source: str, *command: str) -> Path:
    if not output.exists():
        subprocess.run([*command, "-g", "-w", "-xc", "-", "-o", output], input=source, text=True, check=True)
    return output


def structs(numbers: Iterable[int]) -> str:
    return "".join(f"struct s{n} {{ char a; long b; short c[{n % 7 + 1}]; int d:3; }} v{n};\n" for n in numbers)


def firmware(folder: Path) -> Path:
    """A program of about 1 MB: 100 units that share a header of 150 structs."""
    header = "".join(
        f"typedef struct s{n} {{ char a; long b; short c[{n + 1}]; void *d; }} t{n};\n" for n in range(150)
    )
    flags = ["gcc", "-m32", "-c", "-fno-eliminate-unused-debug-types"]
    units = [compiled(folder / f"firmware{n}.o", f"{header}t{n} v{n}[4];", *flags) for n in range(100)]
    subprocess.run(["ld", "-melf_i386", "-e0", *units, "-o", folder / "firmware.elf"], check=True)
    return folder / "firmware.elf"


def growth(folder: Path, rounds: int) -> None:
    def one_unit(count: int) -> list[Path]:
        return [compiled(folder / f"unit{count}.o", structs(range(count)), "gcc", "-c")]

    def objects(count: int) -> list[Path]:
        return [compiled(folder / f"part{n}.o", structs([*range(40), n + 40]), "gcc", "-c") for n in range(count)]

    def members(count: int) -> list[Path]:
        body = "".join(f"{['char', 'long', 'short'][n % 3]} m{n};" for n in range(count))
        return [compiled(folder / f"members{count}.o", f"struct s {{ {body} }} v;", "gcc", "-c")]

    def modules(count: int) -> list[Path]:
        if not (folder / "modules").exists():
            (folder / "modules").mkdir()
            unpack(KERNEL, "*.ko", folder / "modules")
        return [fetch(folder, "vmlinux"), *sorted((folder / "modules").rglob("*.ko"))[:count]]

    def row(what: str, inputs: Callable[[int], list[Path]], count: int) -> list[object]:
        small, large = map(must, medians([[HOLES, *inputs(count)], [HOLES, *inputs(10 * count)]], rounds))
        return [f"{count:,} {what}", small, large]

    cases = [
        ("structs in one unit", one_unit, 10_000),
        ("object files", objects, 300),
        ("members in one struct", members, 1_000),
        ("kernel modules with vmlinux", modules, 30),
    ]
    show(["Input", "Once", "Ten times"], (row(*case) for case in cases))


def main() -> None:
    parts = {"peers": peers, "inflating": inflating, "commands": commands, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="print one table")
    parser.add_argument("--folder", type=Path, default=ROOT / "target/bench", help="where the inputs are kept")
    parser.add_argument("--rounds", type=int, default=5, help="how many runs each median is of")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)
    for name, part in parts.items():
        if args.only in (None, name):
            part(args.folder.resolve(), args.rounds)


if __name__ == "__main__":
    main()
