"""The frames of a clip that are already encoded, kept so that a stopped run can go on from them.

An MP4 cannot be read until it is closed, so each frame is also appended here. docs/formats.md has
the format.
"""

import json
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypedDict

from uieplug.errors import FileError
from uieplug.files import make_folder
from uieplug.media.video.damage import Stretch
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.writer import Encoded
from uieplug.outputs.manifest import Stamp
from uieplug.review.measures import Measures

FORMAT_VERSION = 1
FIRST_LINE = b"uieplug unfinished clip %d\n" % FORMAT_VERSION
RECORD, FRAME = struct.Struct("<II"), struct.Struct("<cqqqq?")
FACTS_MARK, FRAME_MARK = b"J", b"F"


class Join(NamedTuple):
    """A place before which no frame is missing, so that a new encoder can go on from it."""

    frames: int = 0
    last_pts: int = 0
    size: int = len(FIRST_LINE)
    checksum: int = 0


class _Facts(TypedDict, total=False):
    """A record of JSON. Its lists add to earlier records', and the rest replaces theirs."""

    glitches: list[Stretch]
    looks: list[float]
    measures: list[tuple[float, Any]]
    input_stamp: Stamp
    frame_format: dict[str, Any]
    changes_size: bool
    parameter_sets: str


class Unfinished:
    """Without a path, it remembers the facts and keeps no frames."""

    def __init__(self, path: Path | None, source: Path) -> None:
        self._path, self._checksum = path, 0
        self._file: BinaryIO | None = None
        self._facts: dict[str, Any] = {}
        self.glitches: list[Stretch] = []
        self.estimates: list[float] = []
        """The times of the frames that the method saw. The enhancer adds to it."""
        self.measures: list[tuple[float, Measures]] = []
        """Each with its frame's time. The measuring adds to it."""
        self._stored = 0, 0  # of the estimates, and of the measures
        self.join = Join()
        self.frames = 0
        """All that it holds."""
        if path and path.exists():
            self._read(path)
            stamp = self._facts.get("input_stamp")
            if not (stamp and stamp.matches(source)):
                self._facts, self.glitches = {}, []
                self._forget_frames()

    @property
    def format(self) -> FrameFormat | None:
        """The one that covers the input's frames so far."""
        if not (fields := self._facts.get("frame_format")):
            return None
        aspect, turn = fields["aspect"] and Fraction(fields["aspect"]), fields["display_matrix"]
        return FrameFormat(**fields | {"aspect": aspect, "display_matrix": tuple(turn)})

    @property
    def parameter_sets(self) -> bytes:
        return bytes.fromhex(self._facts.get("parameter_sets", ""))

    @property
    def changes_size(self) -> bool:
        return bool(self._facts.get("changes_size"))

    def _forget_frames(self) -> None:
        self.join, self.frames, self.estimates, self.measures = Join(), 0, [], []

    @contextmanager
    def adding(self, format: FrameFormat, parameter_sets: bytes) -> Iterator[None]:
        """Its frames stay only if they fit those to come."""
        fields = asdict(format) | {"aspect": format.aspect and str(format.aspect)}
        if (self.format, self.parameter_sets) != (format, parameter_sets):
            self._forget_frames()
        self._facts |= {"frame_format": fields, "parameter_sets": parameter_sets.hex()}
        if self._path is None:
            yield
            return
        make_folder(self._path.parent)
        with self._path.open("r+b" if self.join.frames else "wb") as self._file:
            self._file.write(FIRST_LINE)
            self._file.truncate(self._file.seek(self.join.size))
            self._checksum, self._stored = self.join.checksum, (0, 0)
            self._append_facts(self._facts, self.glitches)
            yield

    def kept(self) -> Iterator[Encoded]:
        """The frames before the join, in the order of decoding."""
        if self._path and (left := self.join.frames):
            for body, _, _ in _records(self._path):
                if body.startswith(FRAME_MARK):
                    yield _frame(body)
                    if not (left := left - 1):
                        return
            raise FileError(f"{self._path} changed while it was being read")

    def add(self, frames: Iterable[Encoded]) -> None:
        for frame in frames:
            self._append(FRAME.pack(FRAME_MARK, *frame[:-1]) + frame.data)
            self.frames += 1

    def note(self, stamp: Stamp, changes_size: bool, glitches: list[Stretch]) -> None:
        facts = {"input_stamp": stamp, "changes_size": changes_size or self.changes_size}
        facts = {key: value for key, value in facts.items() if self._facts.get(key) != value}
        if facts or glitches or (len(self.estimates), len(self.measures)) != self._stored:
            self._facts |= facts
            self.glitches += glitches
            self._append_facts(facts, glitches)

    def _append_facts(self, facts: dict[str, Any], glitches: list[Stretch]) -> None:
        before, self._stored = self._stored, (len(self.estimates), len(self.measures))
        estimates, measures = map(slice, before, self._stored)  # another thread is adding to both
        added = {
            "glitches": glitches,
            "looks": self.estimates[estimates],
            "measures": [(seconds, each._asdict()) for seconds, each in self.measures[measures]],
        }
        self._append(FACTS_MARK + json.dumps(facts | added, default=asdict).encode())

    def _append(self, body: bytes) -> None:
        if self._file:
            self._checksum = zlib.crc32(body, self._checksum)
            self._file.write(RECORD.pack(len(body), self._checksum) + body)
            self._file.flush()

    def _read(self, path: Path) -> None:
        import msgspec  # a clip that was never stopped does without

        count, latest, estimates, measures = 0, (-1, 0), set[float](), dict[float, Any]()
        for body, size, checksum in _records(path):
            if body.startswith(FACTS_MARK):
                facts = msgspec.convert(json.loads(body[1:]), _Facts)
                self.glitches += facts.pop("glitches", ())
                estimates.update(facts.pop("looks", ()))
                measures.update(facts.pop("measures", ()))
                self._facts |= facts
                continue
            frame, count = _frame(body), count + 1
            latest = max(latest, (frame.number, frame.pts))
            # Two keyframes in a row must be numbered apart, which two encoders would not do.
            if latest[0] == count - 1 and not frame.is_keyframe:
                self.join, self.frames = Join(count, latest[1], size, checksum), count
        self.estimates = sorted(estimates)
        known = ((at, Measures.from_dict(measures[at])) for at in sorted(measures))
        self.measures = [(at, each) for at, each in known if each]


def _frame(body: bytes) -> Encoded:
    _, number, pts, dts, duration, is_keyframe = FRAME.unpack_from(body)
    return Encoded(number, pts, dts, duration, is_keyframe, body[FRAME.size :])


def _records(path: Path) -> Iterator[tuple[bytes, int, int]]:
    """Each one's body, end and checksum, until one that a kill or a power cut has spoilt."""
    with path.open("rb") as file:
        first, end, checksum = file.readline(64), os.fstat(file.fileno()).st_size, 0
        version = re.fullmatch(rb"uieplug unfinished clip (\d+)\n", first)
        if version and int(version[1]) > FORMAT_VERSION:
            raise FileError(
                f"its finished frames in {path} are in format {int(version[1])}, "
                "which needs a newer uieplug; delete that file to begin again"
            )
        while version and len(head := file.read(RECORD.size)) == RECORD.size:
            size, stated = RECORD.unpack(head)
            body = file.read(min(size, end))
            if not body or (checksum := zlib.crc32(body, checksum)) != stated:
                return
            yield body, file.tell(), checksum
