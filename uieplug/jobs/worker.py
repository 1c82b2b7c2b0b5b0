"""Makes one result, under a temporary name. It runs in a thread here, or on a Dask worker."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from uieplug.correction.grade import NO_GRADE
from uieplug.errors import FileError, UieplugError, UsageError
from uieplug.files import sync
from uieplug.jobs.photo_files import start_stamp, write_result
from uieplug.media.photo.carrying import left_out, ready_for
from uieplug.media.photo.formats import decode_photo, encode_pieces, read_bytes
from uieplug.media.photo.marking import can_be_marked, marked, unmarked
from uieplug.media.photo.metadata import stripped
from uieplug.media.photo.side_holes import with_side_holes
from uieplug.media.provenance import Provenance
from uieplug.media.video.damage import Damage
from uieplug.media.video.settings import VideoSettings
from uieplug.outputs.manifest import MadeWith, Stamp
from uieplug.outputs.tasks import CLIPS, Kind
from uieplug.pipeline import Enhancer
from uieplug.pipeline.devices import explaining_memory
from uieplug.pipeline.photos import enhance_photo
from uieplug.review.measures import Measures, measure_photo, sampled

if TYPE_CHECKING:
    from uieplug.correction.uniform import UniformCorrection

Progress = Callable[[int, int | None], None]
"""Is told how many of a clip's frames are done, and how many there are if that is known."""

ADJUSTMENTS: dict[str, Any] = {"strength": 1.0, "grade": NO_GRADE, "denoise": 0.0}
"""Those arguments of `uieplug.load` that a loaded method can change, with their defaults."""
QUALITIES, CRFS = (1, 50, 95, 100), (45, 30, 18, 12)


@dataclass(frozen=True)
class Settings:
    method: dict[str, Any] = field(default_factory=dict)
    """The arguments of `uieplug.load`."""
    strip_metadata: bool = False
    consistent: bool = False
    video: VideoSettings = field(default_factory=VideoSettings)
    photo_correction: "UniformCorrection | None" = None
    video_correction: "UniformCorrection | None" = None
    max_size: int | None = None
    quality: int | None = None
    """Both are for photos; `video` has the clips'."""

    def __post_init__(self) -> None:
        if self.max_size is not None and self.max_size < 1:
            raise UsageError(f"--max-size must be at least 1, not {self.max_size}")
        if self.quality is not None and not 1 <= self.quality <= 100:
            raise UsageError(f"--quality must be from 1 to 100, not {self.quality}")

    def for_sharing(self, *, max_size: int | None = None, quality: int | None = None) -> Self:
        """With --max-size and --quality, for both photos and clips."""
        crf = self.video.crf if quality is None else round(np.interp(quality, QUALITIES, CRFS))
        video = replace(self.video, max_size=max_size, crf=crf)
        return replace(self, max_size=max_size, quality=quality, video=video)


@dataclass(frozen=True)
class Order:
    source: Path
    kind: Kind
    staged: Path
    """Where to write; it has the result's suffix."""
    unfinished: Path | None = None
    """Where a clip's finished frames wait, should it be stopped."""
    settings: Settings | None = None
    """Its own, which name the worker's method."""
    made_with: MadeWith | None = None
    """What the result is to say of itself."""
    is_recorded: bool = True
    """Whether a manifest will keep its stamps, which otherwise need no hashes."""


@dataclass(frozen=True)
class Outcome:
    stamps: tuple[Stamp, Stamp] | None = None
    """The input's and the result's."""
    notes: tuple[str, ...] = ()
    error: str | None = None
    damage: Damage | None = None
    measures: Measures | None = None


@dataclass(frozen=True)
class Worker:
    enhancer: Enhancer
    settings: Settings

    def with_settings(self, own: Settings | None) -> Self:
        """For other settings with the same method."""
        if own is None:
            return self
        given = {name: value for name in ADJUSTMENTS if (value := own.method.get(name)) is not None}
        return replace(self, enhancer=self.enhancer.adjusted(**ADJUSTMENTS | given), settings=own)

    def make(self, order: Order, progress: Progress = lambda *_: None) -> Outcome:
        try:
            if not order.source.is_file():
                raise FileError(
                    "it is not a regular file" if order.source.exists() else "there is no such file"
                )
            with explaining_memory("try fewer --threads, or a lower --resolution"):
                own = self.with_settings(order.settings)
                made = own._clip(order, progress) if order.kind in CLIPS else own._photo(order)
            if made.stamps and not made.stamps[0].fits(order.source):
                raise FileError("it changed while it was being read")
            return made
        except (UieplugError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
        except Exception as error:  # one odd file must not end a survey's run
            cause = f"{type(error).__name__}: {error}"
        order.staged.unlink(missing_ok=True)
        return Outcome(error=cause)

    def _photo(self, order: Order) -> Outcome:
        suffix, status = order.staged.suffix, order.source.stat()
        data = read_bytes(order.source)
        longest, at_least = self.settings.max_size, None
        if order.kind == "comparison" and self.enhancer.working_size is not None:
            from uieplug.media.photo.comparison import LONGEST_SIDE

            # The method sees only a preview, so a small copy gets the same correction.
            longest = at_least = min(
                longest or sys.maxsize, max(LONGEST_SIDE, 2 * self.enhancer.working_size)
            )
        provenance = self._provenance(order) if can_be_marked(suffix) else None
        source = start_stamp(data, status, hashed=order.is_recorded or provenance is not None)
        before = decode_photo(data, order.source.suffix, at_least)
        del data  # an uncompressed file is as large as its pixels
        before = ready_for(unmarked(with_side_holes(before, order.source)), suffix)
        if self.settings.strip_metadata:
            # Its side files are left behind.
            before = replace(before, metadata=stripped(before.metadata), has_holes_beside=False)
        if longest:
            from uieplug.media.photo.resizing import shrunk

            # First, so that there is less to correct. A method may enlarge it again.
            before = shrunk(before, max(1, longest // self.enhancer.method.scale))
        raw = sampled(before)  # now, since its pixels are reused
        after = enhance_photo(
            before, self.enhancer, self.settings.photo_correction, reuse=order.kind != "comparison"
        )
        measures = measure_photo(raw, after) if order.kind == "photo" else None
        if provenance:
            after = marked(after, suffix, provenance._replace(original=source().sha256))
        if order.kind == "comparison":
            from uieplug.media.photo.comparison import side_by_side

            after = side_by_side(before, after)
        del before  # a large photo's worth of memory, before the encoder takes its own
        pieces = encode_pieces(after, suffix, self.settings.quality)
        result = write_result(order.staged, pieces, hashed=order.is_recorded)
        return Outcome((source(), result), tuple(left_out(after, suffix)), measures=measures)

    def _clip(self, order: Order, progress: Progress) -> Outcome:
        from uieplug.jobs.clip import ClipJob  # PyAV takes a moment to import

        settings = self.settings
        made = ClipJob(
            order.source,
            order.staged,
            self.enhancer,
            settings.video,
            uniform=settings.video_correction,
            consistent=settings.consistent,
            strip_metadata=settings.strip_metadata,
            compare=order.kind == "clip comparison",
            unfinished=order.unfinished,
            provenance=self._provenance(order),
        ).run(progress)
        sync(order.staged)
        return Outcome(made.stamps, made.notes, damage=made.damage, measures=made.measures)

    def _provenance(self, order: Order) -> Provenance | None:
        """A comparison has no metadata."""
        is_wanted = order.kind in ("photo", "video") and not self.settings.strip_metadata
        return Provenance.of(order.made_with) if is_wanted and order.made_with else None
