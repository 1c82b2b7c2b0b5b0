"""Real installs, outside the checkout. Each borrows only this environment's dependencies."""

import json
import os
import re
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import ROOT, pixels_of, psnr, run, save, scene

pytestmark = pytest.mark.usefixtures("one_thread")

CPU_ONLY = {"UIEPLUG_BUILD_CUDA": "0"}  # the checkout's own install builds the CUDA module
NOT_SOURCE = shutil.ignore_patterns(
    ".*", "build", "dist", "runs", "*.so", "*.egg-info", "node_modules", "__pycache__"
)


class Environment:
    def __init__(self, folder):
        self.folder = folder
        venv.create(folder)
        packages = next(folder.glob("lib/*/site-packages"))
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if "uieplug" not in path.name and path.name != "__pycache__":
                (packages / path.name).symlink_to(path)

    def install(self, *what, env=CPU_ONLY, status=0):
        pip = (
            self.folder / "bin/python",
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-build-isolation",
            "--no-cache-dir",
        )
        return run(*pip, "--ignore-installed", *what, env=env, status=status, cwd=self.folder)

    def uieplug(self, *words, status=0):
        return run(self.folder / "bin/uieplug", *words, cwd=self.folder, status=status)

    def assert_enhances(self, backend):
        where = run(
            self.folder / "bin/python",
            "-c",
            "import uieplug; print(uieplug.__file__)",
            cwd=self.folder,
        ).stdout
        assert where.startswith(str(self.folder))
        save(self.folder / "photo.jpg", scene(600, 400), quality=95)
        self.uieplug("enhance", "photo.jpg", "--backend", backend)
        clean = scene(600, 400, water=None)
        assert (
            psnr(pixels_of(self.folder / "enhanced/photo.jpg"), clean)
            > psnr(scene(600, 400), clean) + 3
        )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("source") / "uieplug", ignore=NOT_SOURCE)


@pytest.fixture(scope="module")
def built(source, program, tmp_path_factory):
    """The sdist, and the wheel that is built from it alone."""
    program("c++")
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, env=CPU_ONLY)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def test_a_wheel_from_the_sdist_with_the_example_plugin(built, source, tmp_path):
    run(
        sys.executable,
        "-m",
        "build",
        "--no-isolation",
        "--wheel",
        "--outdir",
        tmp_path,
        source / "plugins/uieplug-example",
    )
    environment = Environment(tmp_path / "env")
    environment.install(built[1], *tmp_path.glob("*.whl"))
    environment.assert_enhances("native")

    environment.uieplug("enhance", "photo.jpg", "-o", "grey.png", "--method", "example")
    assert pixels_of(tmp_path / "env/grey.png").mean((0, 1)).std() < 5
    environment.uieplug(
        "evaluate",
        "enhanced",
        "--method",
        "example",
        "--json",
        "scores.json",
        "--report",
        "report.html",
    )
    scores = json.loads((tmp_path / "env/scores.json").read_text())["methods"]["example"]["mean"]
    assert scores["example-metric"] < 5 and scores["niqe"] > 0
    assert "example" in environment.uieplug("profile", "--method", "example", "--runs", 1).stdout


def test_from_a_git_url(source, program, tmp_path):
    program("c++")
    clone = shutil.copytree(source, tmp_path / "clone", ignore=NOT_SOURCE)
    shutil.copy(ROOT / ".gitignore", clone)
    git = program("git"), "-C", clone, "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in (("init",), ("add", "."), ("commit", "-m", "All")):
        run(*git, *words)
    environment = Environment(tmp_path / "env")
    environment.install(f"git+{clone.as_uri()}")
    environment.assert_enhances("native")


def test_a_failed_build_is_an_error_or_else_is_told_of(source, program, tmp_path):
    program("c++")
    broken = shutil.copytree(source, tmp_path / "broken", ignore=NOT_SOURCE)
    shutil.rmtree(broken / "csrc/cpu/kernels")
    (broken / "csrc/cpu/module.cpp").write_text("#error on purpose")
    environment = Environment(tmp_path / "env")
    failed = environment.install(broken, env=CPU_ONLY | {"UIEPLUG_REQUIRE_NATIVE": ""}, status=1)
    assert "on purpose" in failed.stderr and "UIEPLUG_REQUIRE_NATIVE=0" in failed.stderr

    environment.install(broken, env=CPU_ONLY | {"UIEPLUG_REQUIRE_NATIVE": "0"})
    environment.assert_enhances("auto")
    said = environment.uieplug("enhance", "photo.jpg", "--backend", "native", status=1).stderr
    assert "on purpose" in Path(re.search(r"for the reason in (.*\.log)", said)[1]).read_text()


@pytest.mark.parametrize("compiler", ["c++", "no-such-compiler"])
def test_zig_is_fetched_only_where_there_is_no_compiler(source, program, compiler):
    program("c++")
    code = """if True:
        import sys, setuptools.build_meta as backend
        sys.modules["ziglang"] = None
        print(backend.get_requires_for_build_wheel())"""
    wanted = run(sys.executable, "-c", code, cwd=source, env={"CXX": compiler}).stdout
    assert ("'ziglang==" in wanted) == (compiler != "c++" or sys.platform != "linux")


@pytest.mark.skipif(
    os.environ.get("UIEPLUG_SLOW_TESTS") != "1", reason="zig is slow; UIEPLUG_SLOW_TESTS=1 runs it"
)
def test_the_sdist_without_a_compiler(built, tmp_path):
    environment = Environment(tmp_path / "env")
    environment.install(built[0], env={"CXX": "", "PATH": str(Path(sys.executable).parent)})
    environment.assert_enhances("native")
