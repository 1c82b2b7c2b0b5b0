import errno
import shutil
from pathlib import Path

import pytest

from tests.jobs.support import enhance, save_clip
from tests.support import save
from uieplug.errors import UieplugError
from uieplug.jobs.run import Job, run
from uieplug.jobs.settings import Settings
from uieplug.jobs.unfinished import Unfinished
from uieplug.outputs import events
from uieplug.outputs.manifest import Manifest
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit, MethodChoice

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("step", ["frame", "record"])
def test_a_disk_that_fills_keeps_a_clips_frames(monkeypatch, step):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def add(self, frames, add=Unfinished.add):
        full() if self.frames > 70 else add(self, frames)

    words = save_clip(Path("a.mp4"), frames=100), "--encoder-speed", "ultrafast"
    with monkeypatch.context() as patch:
        patch.setattr(
            *((Unfinished, "add", add) if step == "frame" else (Manifest, "record", full))
        )
        for _ in range(2):
            assert "No space left" in enhance(*words, status=1)
    assert "going on from" in enhance(*words)
    assert not Path("enhanced/.uieplug/unfinished").exists()


@pytest.mark.parametrize("moment", [events.Finished, events.FramesDone])
@pytest.mark.posix("moving a folder in which files are open")
def test_a_deleted_output_folder_ends_the_run_and_is_not_made_again(moment):
    for index in range(12):
        save(Path(f"in/day {index}/a.png"))
    save_clip(Path("in/clip.mp4"), frames=400)
    listed, news = list_tasks([Path("in")], Path("out"), None, False), []
    with pytest.raises(UieplugError, match="the output folder out has been"):
        for event in run(Job(listed, Settings(Edit(MethodChoice("balance"))))):
            news.append(event)
            if isinstance(event, moment) and Path("out").exists():
                # At one stroke, as into a bin: file by file, a draft could go before its folder.
                shutil.rmtree(Path("out").rename("bin"), ignore_errors=True)
    assert not any(isinstance(event, events.Failed) for event in news)
    assert not list(Path().glob("out/day*"))
