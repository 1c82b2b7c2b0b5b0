"""What can be proved of the CUDA kernels without a GPU."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
SOURCES = sorted(path.name for path in (ROOT / "csrc/cuda").glob("*.cu"))
ARCHITECTURES = (75, 80, 86, 89, 90)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("source", SOURCES)
def test_compiles_without_spills(program, tmp_path, source):
    targets = [f"-gencode=arch=compute_{sm},code=[sm_{sm},compute_{sm}]" for sm in ARCHITECTURES]
    flags = ["-std=c++17", "-O3", "--threads=0", "--resource-usage", "-Werror=all-warnings"]
    report = run(
        program("nvcc"), *flags, *targets, "-c", ROOT / "csrc/cuda" / source, "-o", tmp_path / "o"
    )
    assert {int(sm) for sm in re.findall(r"for 'sm_(\d+)'", report)} == set(ARCHITECTURES)
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}


class Emulator:
    def __init__(self, compiler, folder):
        self.compiler, self.folder = compiler, folder
        shutil.copytree(ROOT / "csrc", folder / "csrc")
        with ThreadPoolExecutor() as pool:
            names = [*SOURCES, "module.cpp"]
            self.objects = dict(zip(names, pool.map(self.compile, names), strict=True))

    def compile(self, name):
        checks = ["-O1", "-fsanitize=address"] if name.endswith(".cu") else []
        flags = ["-std=c++17", "-fPIC", *checks, f"-I{Path(__file__).parent / 'include'}"]
        target = self.folder / f"{name}.o"
        run(
            self.compiler, *flags, "-x", "c++", "-c", self.folder / "csrc/cuda" / name, "-o", target
        )
        return target

    def spoiled(self, name, old, new):
        text = (ROOT / "csrc/cuda" / name).read_text()
        assert old in text
        (self.folder / "csrc/cuda/spoiled.cu").write_text(text.replace(old, new, 1))
        return {name: self.compile("spoiled.cu")}

    def compare(self, replacements=None):
        library, objects = self.folder / "emulated.so", self.objects | (replacements or {})
        run(self.compiler, "-shared", "-fsanitize=address", *objects.values(), "-o", library)
        runtimes = (
            run(self.compiler, f"-print-file-name={name}").strip()
            for name in ("libasan.so", "libstdc++.so")
        )
        environment = os.environ | {
            "LD_PRELOAD": " ".join(runtimes),
            "ASAN_OPTIONS": "detect_leaks=0",
        }
        command = [sys.executable, "-m", "tests.ops.every_kernel", library]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def emulator(program, tmp_path_factory):
    return Emulator(program("g++"), tmp_path_factory.mktemp("emulated"))


def test_emulated_kernels_match_their_twins(emulator):
    done = emulator.compare()
    assert done.returncode == 0, done.stderr
    assert "all kernels match" in done.stdout


def test_a_missing_barrier_is_caught(emulator):
    done = emulator.compare(emulator.spoiled("kfsa.cu", "__syncthreads();\n\n    // Mix", "// Mix"))
    assert "AssertionError" in done.stderr


def test_a_read_out_of_bounds_is_caught(emulator):
    done = emulator.compare(
        emulator.spoiled("kfsa.cu", "y >= 0 && y < size.h", "y >= 0 && y <= size.h")
    )
    assert "AddressSanitizer: heap-buffer-overflow" in done.stderr
