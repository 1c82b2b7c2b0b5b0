"""What can be proved of the CUDA kernels without a GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.ops.emulation import card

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


class Sanitized:
    """The emulation under AddressSanitizer. A pack at a wrong address stops it too."""

    FLAGS = "-fsanitize=address,alignment", "-fsanitize-undefined-trap-on-error"

    def __init__(self, folder):
        self.folder, self.objects = folder, card.compile_sources(folder, *self.FLAGS)

    def spoiled(self, name, old, new):
        """The objects, with one of them made from an altered source."""
        text, source = (card.CUDA / name).read_text(), self.folder / "spoiled.cu"
        assert old in text
        source.write_text(text.replace(old, new, 1))
        others = [each for each in self.objects if each.stem != Path(name).stem]
        return [*others, card.compile_source(source, self.folder, *self.FLAGS)]

    def compare(self, objects=None):
        library = card.link(objects or self.objects, self.folder / "card.so", *self.FLAGS)
        runtimes = (
            run(*card.COMPILER, f"-print-file-name={name}").strip()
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
    program("g++")
    return Sanitized(tmp_path_factory.mktemp("sanitized"))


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
