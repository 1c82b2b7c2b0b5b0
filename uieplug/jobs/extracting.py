"""`--every`: a clip's chosen frames become photos in the output folder's hidden part.

From there on they are inputs like any other photo, so that all options hold for them. The same
frame always gives the same file, so they can be deleted, and a later run makes them again.
"""

import logging
import math
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import msgspec

from uieplug.errors import FileError, cause_of
from uieplug.files import hash_of, make_folder, name_key, write_atomically
from uieplug.jobs.settings import Settings
from uieplug.media.folders import FRAMES_FOLDER
from uieplug.media.photo.carrying import ready_for
from uieplug.media.photo.formats import encode_photo
from uieplug.media.suffixes import WRITERS
from uieplug.media.video.damage import Damage
from uieplug.media.video.frame_tags import FrameTags
from uieplug.media.video.reader import undecodable
from uieplug.media.video.seeking import reading
from uieplug.media.video.sharpest import sharpest_frames
from uieplug.media.video.still import photo_of
from uieplug.outputs.events import Event, Failed, FramesDone, Remedy
from uieplug.outputs.tasks import Task, TaskList, comparison_of
from uieplug.runtime import threads
from uieplug.survey.record import id_of

log = logging.getLogger(__name__)

REVISION = 1
"""Of the choice of frames and of their folder, which is made anew for another."""
QUALITY = 98  # far finer than any clip's own coding
TIME = re.compile(r"_(\d+)h(\d\d)m(\d\d)s(\d{3})\.\w+\Z")
ENDING = ".end.json"


def with_frames(
    listed: TaskList, settings: Settings, overwrite: bool, check: Callable[[], None]
) -> Generator[Event, None, TaskList]:
    """The same list, with photos in the place of each clip."""
    clips = [task for task in listed.tasks if task.kind == "video"]
    is_compared = any(task.compared for task in listed.tasks)
    tasks = [task for task in listed.tasks if not task.is_clip]
    uses = Counter(name_key(task.name.rpartition(".")[0]) for task in clips)
    for clip in clips:
        stem, _, suffix = clip.name.rpartition(".")
        stem += f"_{suffix}" * (uses[name_key(stem)] > 1)
        frames = _Frames(Path(clip.source), stem, listed, settings)
        try:
            if not frames.take_folder(overwrite):
                why = "these names are those of frames of another clip, or of another state of this"
                yield Failed(clip.source, why, Remedy.REPLACE)
                continue
            damage = yield from frames.extract(check)
            if damage and damage.cut_off_at is not None:
                yield Failed(clip.source, f"{damage}; the frames before that are used")
            elif damage:
                log.info("%s: %s; no frame is taken from there", clip.source, damage)
        except (FileError, OSError) as error:
            check()
            yield Failed(clip.source, cause_of(error))
            continue
        for path in frames.files():
            name = PurePosixPath(stem).with_name(path.stem + listed.frame_suffix)
            tasks.append(photo := Task(str(path), name.as_posix(), "photo"))
            tasks += [comparison_of(photo)] * is_compared
    return replace(listed, tasks=tasks)


class _Frames:
    """One clip's. Their folder is named after the clip, and after all that decides them."""

    def __init__(self, clip: Path, stem: str, listed: TaskList, settings: Settings) -> None:
        assert listed.every
        self._clip, self._stem, self._every = clip, PurePosixPath(stem).name, listed.every
        self._span = settings.edit.start or 0.0, settings.edit.end or math.inf
        self._bayer, self._is_lossy = settings.edit.bayer, WRITERS[listed.frame_suffix] == "jpeg"
        choice = ascii((REVISION, self._every, self._span, self._bayer, self._is_lossy))
        self._id = f"{id_of(str(clip)):016x}"
        self._folder = (
            listed.folder / FRAMES_FOLDER / hash_of(stem) / f"{self._id}-{hash_of(choice, 8)}"
        )

    def take_folder(self, overwrite: bool) -> bool:
        """False if another clip has the same name, as every memory card's first clip has."""
        if not self._clip.is_file():
            raise FileError(
                "it is not a regular file" if self._clip.exists() else "there is no such file"
            )
        others = [each for each in self._folder.parent.glob("*") if each != self._folder]
        if not overwrite and any(not each.name.startswith(self._id) for each in others):
            return False
        for other in others:
            shutil.rmtree(other)
        return True

    def files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*") if TIME.search(path.name))

    def extract(self, check: Callable[[], None]) -> Generator[FramesDone, None, Damage | None]:
        """It goes on after the last frame that is there."""
        ending, files = self._folder / ENDING, self.files()
        if ending.is_file():
            with suppress(msgspec.DecodeError):
                count, damage = msgspec.json.decode(
                    ending.read_bytes(), type=tuple[int, Damage | None]
                )
                if count == len(files):
                    return damage
            files = []
        tags, after = FrameTags.of(self._clip), _seconds_in(files[-1]) if files else None
        will_skip, date = bool(files or self._span[0]), self._clip.stat().st_mtime_ns
        with reading(
            self._clip, threads.count(), check, will_skip=will_skip, bayer=self._bayer
        ) as reader:
            rate, length = reader.clip.rate, reader.clip.stated_seconds
            total = round(min(length, self._span[1]) * rate) if length else None
            for seconds, frame in sharpest_frames(reader, *self._span, self._every, after):
                photo = photo_of(frame)
                exif = tags.exif_at(seconds, photo.metadata.exif)
                photo = replace(photo, metadata=replace(photo.metadata, exif=exif))
                suffix = ".jpg" if self._is_lossy and photo.pixels.itemsize == 1 else ".png"
                data = encode_photo(ready_for(photo, suffix), suffix, QUALITY)
                make_folder(self._folder)
                write_atomically(
                    path := self._folder / f"{self._stem}_{_in_name(seconds)}{suffix}", data
                )
                with suppress(OSError):  # an undated photo's result takes its input's date
                    os.utime(path, ns=(date, date))
                yield FramesDone(self._clip.name, round(seconds * rate), total)
            damage = Damage.of(reader.glitches, reader.reached if reader.is_cut_off else None)
        if not (count := len(self.files())):
            start = self._span[0]
            raise FileError(f"it has no frame from {start:.1f} s on") if start else undecodable()
        write_atomically(ending, msgspec.json.encode((count, damage)))
        return damage


def _in_name(seconds: float) -> str:
    whole, rest = divmod(max(0, round(1000 * seconds)), 1000)
    return f"{whole // 3600:02}h{whole // 60 % 60:02}m{whole % 60:02}s{rest:03}"


def _seconds_in(path: Path) -> float:
    hours, minutes, seconds, rest = map(int, TIME.findall(path.name)[0])
    return 3600 * hours + 60 * minutes + seconds + rest / 1000
