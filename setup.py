"""Builds the native kernels with ninja: by the system's compiler where it has one, or else by zig.

docs/building.md describes the environment variables that are read here.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import ninja
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

CSRC = Path("csrc")  # relative, so that a compiler cache knows the sources in any checkout
CPU_MODULE, CUDA_MODULE = "uieplug.runtime._cpu", "uieplug.runtime._cuda"
FLAGS = ["-std=c++17", "-O3", "-fPIC", "-fvisibility=hidden", "-fno-math-errno"]
X86_SETS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma"],
}

# Machine code from Turing to Hopper, and PTX that the driver compiles for anything newer.
CUDA_TARGETS = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (75, 80, 86, 89, 90)]
CUDA_TARGETS.append("-gencode=arch=compute_90,code=compute_90")

ZIG = "ziglang==0.17.1"  # each of its releases changes much, so only the tested one is taken
ZIG_SYSTEMS = {"linux": "linux-gnu.2.28", "win32": "windows-gnu", "darwin": "macos.14.0"}
WHEELS = {
    "manylinux_2_28_x86_64": ("linux", "x86_64"),
    "manylinux_2_28_aarch64": ("linux", "aarch64"),
    "win_amd64": ("win32", "x86_64"),
    "macosx_14_0_arm64": ("darwin", "aarch64"),
}

# Each object's name, with the source and the command that compile it; then the link command.
Build = tuple[dict[str, tuple[Path, list[str]]], list[str]]


def target() -> tuple[str, str]:
    """The system, as `sys.platform` names it, and the processor, as zig does."""
    if WHEEL in WHEELS:
        return WHEELS[WHEEL]
    if WHEEL:
        sys.exit(f"UIEPLUG_WHEEL must be one of {', '.join(WHEELS)}")
    if sys.platform == "win32":  # on an Arm PC, an x86-64 Python is told that the machine is Arm
        return "win32", "aarch64" if "ARM64" in sys.version else "x86_64"
    return sys.platform, platform.machine().replace("arm64", "aarch64")


def compiles(source: str, *flags: str) -> bool:
    """With the system's compiler."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*CXX, "-std=c++17", *flags, "-x", "c++", "-", "-o", f"{folder}/probe"]
        try:
            return not subprocess.run(
                command, input=source.encode(), capture_output=True
            ).returncode
        except OSError:
            return False


WHEEL = os.environ.get("UIEPLUG_WHEEL")
SYSTEM, PROCESSOR = target()
CXX = shlex.split(os.environ.get("CXX") or "c++")
# MSVC has no vector types, MinGW's runtime hangs at exit, and on a Mac without Xcode `c++` opens
# a dialog.
USES_ZIG = bool(WHEEL) or SYSTEM in ("win32", "darwin")
USES_ZIG = USES_ZIG or not compiles("#include <cstddef>\nstd::byte byte; int main() {}")


def zig(*words: str) -> list[str]:
    return [str(files("ziglang") / ("zig.exe" if os.name == "nt" else "zig")), *words]


def import_library(folder: Path) -> str:
    """For python3.dll, through which every Python on Windows offers its stable ABI."""
    header = (CSRC / "shared/python_abi.h").read_text(encoding="utf-8")
    names = re.findall(r"(?m)^PYTHON [^(;]*?(\w+)([(;])", header)
    exports = "".join(f"{name}{' DATA' * (end == ';')}\n" for name, end in names)
    definition, library = folder / "python3.def", folder / "python3.lib"
    definition.write_text(f"LIBRARY python3.dll\nEXPORTS\n{exports}", encoding="ascii")
    machine = "arm64" if PROCESSOR == "aarch64" else "i386:x86-64"
    words = "-m", machine, "-d", str(definition), "-l", str(library)
    subprocess.run(zig("dlltool", *words), check=True)
    return str(library)


def zig_tools(folder: Path) -> tuple[list[str], list[str]]:
    """The commands that compile and link. With no target, zig would build for this very CPU."""
    is_musl = SYSTEM == "linux" and not WHEEL and platform.libc_ver()[0] != "glibc"
    system = "linux-musl" if is_musl else ZIG_SYSTEMS.get(SYSTEM, SYSTEM)
    compiler = zig("c++", "-target", f"{PROCESSOR}-{system}")
    link = [*compiler, "-shared", "-s", "-O2"]
    if SYSTEM == "win32":
        link.append(import_library(folder))
    if SYSTEM == "darwin":
        link += ["-undefined", "dynamic_lookup"]
    return [*compiler, "-g0"], link


def own_tools() -> tuple[list[str], list[str]]:
    probe = "#include <omp.h>\nint main() { return omp_get_max_threads() < 1; }"
    compiler = [*CXX, "-fopenmp"] if compiles(probe, "-fopenmp") else CXX
    return compiler, [*compiler, "-shared"]


def cpu_build(folder: Path) -> Build:
    compiler, link = zig_tools(folder) if USES_ZIG else own_tools()
    compiler = [*compiler, *FLAGS]
    objects = {
        "module": (CSRC / "cpu/module.cpp", [*compiler, "-O1"]),
        "support": (CSRC / "cpu/support.cpp", compiler),
    }
    for name, flags in ({"base": []} | (X86_SETS if PROCESSOR == "x86_64" else {})).items():
        command = [*compiler, *flags, "-ffp-contract=fast", f"-DISA={name}"]
        for source in sorted(CSRC.glob("cpu/kernels/*.cpp")):
            objects[f"{source.stem}-{name}"] = (source, command)
    return objects, link


def cuda_build(folder: Path) -> Build:
    nvcc = ["nvcc", "-std=c++17", "-O3", "-Xcompiler=-fPIC,-fvisibility=hidden", *CUDA_TARGETS]
    objects = {source.stem: (source, nvcc) for source in sorted(CSRC.glob("cuda/*.cu"))}
    objects["module"] = (CSRC / "cuda/module.cpp", [*CXX, *FLAGS, "-O1"])
    return objects, ["nvcc", "-shared", "-cudart=static", *CUDA_TARGETS]


def command_line(words: list[str]) -> str:
    """On Windows ninja starts programs itself, with no shell."""
    return ninja.escape((subprocess.list2cmdline if os.name == "nt" else shlex.join)(words))


def run_ninja(build: Build, folder: Path, result: str) -> Path:
    objects, link = build
    out = ninja.escape(str(folder))
    paths = [f"{out}/{name}.o" for name in objects]
    with (folder / "build.ninja").open("w", encoding="utf-8") as file:
        writer = ninja.Writer(file)
        writer.variable("builddir", out)
        writer.rule("compile", "$tool -MD -MF $out.d -c $in -o $out", depfile="$out.d", deps="gcc")
        writer.rule("link", f"{command_line(link)} $in -o $out")
        for path, (source, command) in zip(paths, objects.values(), strict=True):
            writer.build(path, "compile", str(source), variables={"tool": command_line(command)})
        writer.build(f"{out}/{result}", "link", paths)
    program = shutil.which("ninja", path=ninja.BIN_DIR) or "ninja"
    command = [program, "--quiet", "-f", str(folder / "build.ninja")]
    sys.stderr.write(subprocess.check_output(command, stderr=subprocess.STDOUT, errors="replace"))
    return folder / result


class BuildWithNinja(build_ext):
    """pip shows a build's output only if it fails. So a failure ends it, or else leaves a log."""

    def get_ext_filename(self, fullname: str) -> str:
        return fullname.replace(".", os.sep) + (".pyd" if SYSTEM == "win32" else ".abi3.so")

    def run(self) -> None:
        self.failures: dict[str, str] = {}
        super().run()
        for extension in self.extensions:
            module = Path(self.get_ext_fullpath(extension.name))
            name, failure = module.name.partition(".")[0], self.failures.get(extension.name)
            for path in module.parent.glob(f"{name}.*"):
                if failure or path != module:  # Python would prefer a build for its own version
                    path.unlink()
            if failure:
                module.with_name(f"{name}.log").write_text(failure, encoding="utf-8")

    def build_extension(self, extension: Extension) -> None:
        folder = Path(self.build_temp, extension.name)
        folder.mkdir(parents=True, exist_ok=True)
        module = Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copy(run_ninja(BUILDS[extension.name](folder), folder, module.name), module)
        except (ImportError, OSError, subprocess.CalledProcessError) as error:
            failure = f"{getattr(error, 'output', None) or error}\n{extension.name} was not built."
            if not extension.optional:
                advice = "UIEPLUG_REQUIRE_NATIVE=0 installs uieplug without it."
                raise CompileError(f"{failure} {advice}") from None
            self.warn(failure)
            self.failures[extension.name] = failure


BUILDS = {CPU_MODULE: cpu_build}
if not USES_ZIG and shutil.which("nvcc") and os.environ.get("UIEPLUG_BUILD_CUDA") != "0":
    BUILDS[CUDA_MODULE] = cuda_build
REQUIRED = {"0": [], "1": BUILDS}.get(os.environ.get("UIEPLUG_REQUIRE_NATIVE", ""), [CPU_MODULE])

options = {"bdist_wheel": {"py_limited_api": "cp311"}}
if WHEEL:
    options["bdist_wheel"]["plat_name"] = WHEEL
    options["build"] = {"build_base": f"build/{WHEEL}"}

setup(
    ext_modules=[Extension(name, sources=[], optional=name not in REQUIRED) for name in BUILDS],
    cmdclass={"build_ext": BuildWithNinja},
    setup_requires=[ZIG] if USES_ZIG and not find_spec("ziglang") else [],
    options=options,
)
