"""A folder run as a program other than the command line uses it."""

import threading
from dataclasses import replace
from os.path import normpath
from pathlib import Path

import cv2
import pytest

import uieplug
from tests.jobs.support import enhance, save_clip
from tests.support import pixels_of, scene
from uieplug.errors import FileError
from uieplug.jobs.run import Job, run
from uieplug.jobs.settings import Settings
from uieplug.outputs import events
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit, MethodChoice

BALANCE = Settings(Edit(MethodChoice("balance")))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(here):
    Path("in").mkdir()


def job_for(photos=0):
    for index in range(photos):
        cv2.imwrite(f"in/{index}.png", scene())
    return Job(list_tasks([Path("in")], Path("out"), None, False), BALANCE)


def left_in_out():
    return {path.name for path in Path("out").rglob("*") if path.is_file()} - {
        "lock",
        "manifest.jsonl",
    }


def test_everything_that_happens_is_an_event_and_nothing_is_printed(capfd, caplog):
    Path("in/bad.jpg").write_bytes(b"")
    Path("in/0.pgw").write_text("1\n0\n0\n-1\n0\n0\n")
    cv2.imwrite("in/.hidden.png", scene())
    Path("in/other.gif").write_bytes(b"GIF89a")
    save_clip(Path("in/clip.mp4"))
    capfd.readouterr()
    news = list(run(job_for(photos=1)))

    assert news[0] == events.PassedOver("hidden", (Path("in/.hidden.png"),))
    assert {Path(e.source).name for e in news if isinstance(e, events.Failed)} == {
        "other.gif",
        "bad.jpg",
    }
    assert events.Failed(normpath("in/bad.jpg"), "it is empty") in news
    assert events.Finished(normpath("in/0.png"), Path("out/0.png"), is_new=True) in news
    assert events.SideFilesCopied(normpath("in/0.png"), 1) in news
    assert [e.done for e in news if isinstance(e, events.FilesDone)] == [0, 1, 2, 3]
    assert news[-3:] == [
        events.FramesDone("clip.mp4", 4, 4),
        events.Finished(normpath("in/clip.mp4"), Path("out/clip.mp4"), is_new=True),
        events.FilesDone(3, 3),
    ]
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")
    assert events.Finished(normpath("in/0.png"), Path("out/0.png"), is_new=False) in run(job_for())


def test_a_loaded_enhancer_gives_what_the_command_line_does():
    enhancer = uieplug.load("balance", strength=0.5)
    list(run(replace(job_for(photos=1), settings=Settings(Edit(MethodChoice("absent")))), enhancer))
    assert (pixels_of("out/0.png") == enhancer(pixels_of("in/0.png"))).all()
    assert "1 finished before" in enhance("in", "-o", "out", "--strength", 0.5)


def test_cancelling_keeps_the_finished_photos_and_the_next_run_makes_the_rest():
    job, cancel, finished = job_for(photos=40), threading.Event(), set()
    job = replace(job, settings=Settings(Edit(MethodChoice("balance", resolution="native"))))
    for event in run(job, cancel=cancel):
        if isinstance(event, events.Finished):
            finished.add(event.result.name)
            cancel.set()
    assert event == events.Cancelled()
    assert left_in_out() == finished
    assert events.FilesDone(0, 40 - len(finished)) in list(run(job))
    assert 0 < len(finished) < len(left_in_out()) == 40


@pytest.mark.parametrize("way", ["cancel", "close"])
def test_a_clip_is_stopped_part_way_and_leaves_no_result(way):
    save_clip(Path("in/clip.mp4"), frames=1500)
    cancel, threads_before = threading.Event(), threading.active_count()
    news = run(job_for(), cancel=cancel)
    next(event for event in news if isinstance(event, events.FramesDone))
    with pytest.raises(FileError, match="another run"):
        list(run(job_for()))
    if way == "close":
        news.close()
    else:
        cancel.set()
        *frames, last = news
        assert last == events.Cancelled()
        assert all(event.done < event.total for event in frames)
    assert not list(Path("out").rglob("*.mp4"))
    assert threading.active_count() <= threads_before
    Path("in/clip.mp4").unlink()
    assert list(run(job_for(photos=1)))[-1] == events.FilesDone(1, 1)


def test_a_run_that_is_cancelled_at_once_writes_nothing():
    cancel = threading.Event()
    cancel.set()
    assert list(run(job_for(photos=1), cancel=cancel)) == [events.Cancelled()]
    assert not Path("out").exists()
