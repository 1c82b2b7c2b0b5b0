import sys

import pytest
from filelock import FileLock

from tests.studio.support import contents, started, studio
from tests.support import ROOT, WINDOWS, cli, files_in, save, scene, wait_until
from uieplug.studio.choices import Sharing
from uieplug.studio.journal import Journal


@pytest.fixture
def trip(tmp_path):
    for name in ("a.png", "b.png", "c.png"):
        save(tmp_path / "trip" / name, scene(200, 120))
    return tmp_path / "trip"


def test_only_its_own_untouched_results_are_replaced(trip, tmp_path):
    with studio(trip, out := tmp_path / "out") as running:
        assert running.export("a.png", "b.png")["written"] == 2
        for name in ("b.png", "c.png"):  # one retouched, and one a stranger
            save(out / name, scene(20, 20))
        for name in running.files():
            running.edit(name, warmth=0.4)
        before = contents(out)
        assert running.export("a.png", renew=False)["failed"] == 1
        running.export()
        causes = [each["failure"] for each in running.records().values() if "failure" in each]
    assert [name for name in files_in(out) if before[out / name] != (out / name).read_bytes()] == [
        "a.png"
    ]
    assert len(causes) == 2 and all("move that file away" in cause for cause in causes)


def test_what_it_cannot_make_again_is_replaced_only_once_the_user_agrees(trip, tmp_path):
    out = tmp_path / "out"
    cli("enhance", trip / "a.png", "-o", out, "--consistent")
    cli("enhance", trip / "b.png", "-o", out, "--resolution", 64)
    cli("enhance", trip / "c.png", "-o", out, "--method", "utr", "--tint", 1, "--quality", 50)
    before = contents(out)
    with studio(trip, out) as running:
        news = running.export()
        assert (news["written"], news["kept"], news["failed"]) == (1, 2, 0)
        assert all(before[out / name] == (out / name).read_bytes() for name in ("a.png", "b.png"))
        running.post("export/replace", {"count": 3}, 400)
        running.post("export/replace", {"count": 2})
        wait_until(lambda: running.news()["phase"] == "done")
    assert "3 finished before" in cli("enhance", trip, "-o", out).output


def test_the_sharing_options_are_those_of_enhance_and_are_remembered(trip, tmp_path):
    sharing = {"max_size": 100, "quality": 70, "format": "jpg", "strip_metadata": True}
    options = "--max-size", 100, "--quality", 70, "--format", "jpg", "--strip-metadata"
    with studio(trip, out := tmp_path / "out") as running:
        running.edit("a.png", denoise=0.5)
        running.export("a.png", subfolder="for web", **sharing)
    assert files_in(out / "for web") == ["a.jpg"] and not list(out.glob("*.jpg"))
    assert Journal(trip, out).sharing == Sharing(subfolder="for web", **sharing)
    same = trip / "a.png", "--denoise", 0.5, *options
    assert "1 finished before" in cli("enhance", *same, "-o", out / "for web").output
    cli("enhance", *same, "-o", tmp_path / "a.jpg")
    assert (tmp_path / "a.jpg").read_bytes() == (out / "for web/a.jpg").read_bytes()


def test_failures_of_a_whole_export_are_told_and_it_can_be_resumed(trip, tmp_path):
    with studio(trip, out := tmp_path / "out") as running:
        running.edit("a.png", tint=0.1)
        with FileLock(out / ".uieplug/lock"):
            assert "another run is writing" in running.export()["error"]
        running.post("export/resume", {})
        (job := running.job()).suspend()
        assert b"running already" in running.post("export/resume", {}, 400).body
        job.kill()
        wait_until(lambda: running.news()["phase"] == "failed")
        assert "process was ended" in running.news()["error"]
        assert running.export()["written"] == 3


def test_the_demo(tmp_path):
    with started(
        sys.executable, ROOT / "tools/demo_studio.py", tmp_path, "--no-browser"
    ) as running:
        assert len(running.files()) == 6
        assert running.picture("Green water/cat.jpg", "thumbnail").shape == (300, 451, 3)


def test_an_export_does_not_outlive_a_killed_studio(trip, tmp_path):
    with studio(trip, out := tmp_path / "out") as running:
        running.post("export", {"ids": [running.id("a.png")], "sharing": {}})
        (job := running.job()).suspend()
        running.process.kill()
        running.process.wait()
        job.resume()
        said = running.process.communicate(timeout=90)[1]  # the job shares it
        assert "Traceback" not in said or WINDOWS  # where it cannot even start without its parent
    assert files_in(out) == []
