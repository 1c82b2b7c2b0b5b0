import subprocess
import sys
from contextlib import ExitStack

from distributed import Client

from tests.support import COMMAND, background, cli, files_in, free_port, save, scene, wait_until

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def test_a_killed_worker_loses_nothing(tmp_path):
    for index in range(80):
        save(tmp_path / f"in/{index}.jpg", scene(700 + index, 500))
        (tmp_path / f"in/{index}.jgw").write_text(f"1\n0\n0\n-1\n{index}\n0\n")
    port, out, dask = free_port(), tmp_path / "cluster", (sys.executable, "-m", "dask")
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    with ExitStack() as stack:
        stack.enter_context(background(*dask, "scheduler", "--port", port, *local, **QUIET))
        worker = (
            *dask,
            "worker",
            address,
            "--nthreads",
            1,
            "--no-nanny",
            "--local-directory",
            tmp_path,
            *local,
        )
        workers = [stack.enter_context(background(*worker, **QUIET)) for _ in range(2)]
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        job = stack.enter_context(
            background(*COMMAND, "enhance", "in", "-o", out, "--scheduler", address, cwd=tmp_path)
        )
        wait_until(lambda: len(list(out.glob("*.jpg"))) >= 8)
        workers[0].kill()
        assert len(list(out.glob("*.jpg"))) < 80
        assert job.wait(120) == 0

    cli("enhance", tmp_path / "in", "-o", tmp_path / "local")
    assert files_in(out) == files_in(tmp_path / "in")
    assert all(
        (out / name).read_bytes() == (tmp_path / "local" / name).read_bytes()
        for name in files_in(out)
    )


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("uieplug.jobs.cluster.SECONDS_TO_CONNECT", 0.5)
    words = (
        "enhance",
        save(tmp_path / "a.png"),
        "-o",
        tmp_path / "out",
        "--scheduler",
        f"tcp://127.0.0.1:{free_port()}",
    )
    assert "cannot reach" in cli(*words, status=1).output
