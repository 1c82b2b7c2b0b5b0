"""Runs `make test-gpu`: python tools/gpu_parts.py FOLDER [PART...]

Each command runs whatever became of those before it, and each part within its time. docs/gpu.md
has the rest. This needs only the standard library.
"""

import os
import shlex
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
WHEELS, SITE = ROOT / "build/wheels", ROOT / "build/site"
IS_REHEARSAL = os.environ.get("UIEPLUG_REHEARSAL") == "1"
SECONDS_A_PART = 3600 if IS_REHEARSAL else 450
SECONDS_TO_STOP = 20

PYTHON = sys.executable
PYTEST = [PYTHON, "-m", "pytest", "-v", "--tb=short", "--durations=5", "-p", "no:cacheprovider"]
BUILD = [PYTHON, "setup.py", "-q", "build_ext", "--inplace"]  # at once, if it is up to date
APART = "tests/gpu/test_failed_capture.py"


def sanitizer(tool):
    if IS_REHEARSAL:  # AddressSanitizer watches the emulation instead
        test = {"memcheck": "match_their_twins", "racecheck": "missing_barrier"}[tool]
        return [*PYTEST, "tests/ops/emulation", "-k", test]
    options = f"--tool {tool} --error-exitcode 1 --report-api-errors no --kernel-name kns=uieplug"
    uncached = (
        "env",
        "PYTORCH_NO_CUDA_MEMORY_CACHING=1",
    )  # or most strays would land in torch's pool
    return [
        *uncached,
        "compute-sanitizer",
        *options.split(),
        PYTHON,
        "-m",
        "tests.ops.every_kernel",
    ]


def parts(folder):
    def benchmarks(name):
        results = f"--results={folder / name}.json"
        return [[*PYTEST, f"benchmarks/gpu/test_{name}.py", results]]

    return {
        "correctness": [
            [PYTHON, "-m", "torch.utils.collect_env"],
            [*PYTEST, "tests/gpu", f"--ignore={APART}"],
            [*PYTEST, "tests/ops", "-m", "gpu"],
            [*PYTEST, APART],
        ],
        "sanitizers": [sanitizer("memcheck"), sanitizer("racecheck")],
        **{name: benchmarks(name) for name in ("kernels", "networks", "training")},
    }


def run_command(command, log, seconds):
    """What went wrong, if anything."""
    if seconds <= 0:
        return "no time was left"
    try:
        process = subprocess.Popen(
            command, cwd=ROOT, stdout=log, stderr=subprocess.STDOUT, start_new_session=True
        )
    except OSError as error:
        return str(error)
    try:
        return process.wait(seconds) and f"exit status {process.returncode}"
    except subprocess.TimeoutExpired:
        return "out of time"
    finally:
        if process.poll() is None:
            stop(process)


def stop(process):
    """As with Ctrl-C, so that pytest still writes the figures that it has."""
    os.killpg(process.pid, signal.SIGINT)
    try:
        process.wait(SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def run_part(name, commands, folder, seconds=SECONDS_A_PART):
    """Whether all its commands passed."""
    start, faults = time.monotonic(), []
    (folder / f"{name}.json").unlink(
        missing_ok=True
    )  # an earlier run's must not pass for this one's
    with (path := folder / f"{name}.log").open("w", encoding="utf-8") as log:
        for command in commands:
            print(f"$ {shlex.join(command)}", file=log, flush=True)
            if fault := run_command(command, log, start + seconds - time.monotonic()):
                faults.append(f"{fault}: {shlex.join(command)}")
                print(f"FAILED, {fault}", file=log, flush=True)
    lines = path.read_text("utf-8", "replace").splitlines()
    shown = [line for line in lines if line.startswith(("FAILED ", "ERROR ")) or " ms" in line]
    verdict = "FAILED" if faults else "passed"
    print(f"{name}: {verdict} in {time.monotonic() - start:.0f} s; see {path}")
    for line in (*faults, *shown[:40]):
        print(f"  {line[:200]}", flush=True)
    return not faults


def unpack_wheels():
    for wheel in WHEELS.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(SITE, (n for n in archive.namelist() if not (SITE / n).exists()))
    paths = str(SITE), os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def main(folder, *names):
    commands = parts(folder := Path(folder).resolve())
    if unknown := set(names) - commands.keys():
        sys.exit(f"there is no part {', '.join(unknown)}; choose from {', '.join(commands)}")
    folder.mkdir(parents=True, exist_ok=True)
    unpack_wheels()
    os.environ |= {"PYTHONUNBUFFERED": "1", "UIEPLUG_REQUIRE_NATIVE": "1"}
    os.environ["UIEPLUG_REQUIRE_GPU"] = "0" if IS_REHEARSAL else "1"
    passed = [run_part(name, [BUILD, *commands[name]], folder) for name in names or commands]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
