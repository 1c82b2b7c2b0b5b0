"""One video file, from end to end."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path

import av
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.jobs.recording import SECONDS_TO_WARM_UP, across_joins, fit_to_clip
from uieplug.jobs.stamping import Stamper
from uieplug.jobs.threads import ahead
from uieplug.jobs.unfinished import Unfinished
from uieplug.media.provenance import Provenance
from uieplug.media.video.comparison import SideBySide
from uieplug.media.video.damage import Damage
from uieplug.media.video.excerpt import Excerpt
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.header import ClipHeader
from uieplug.media.video.interlacing import Fields, deinterlaced
from uieplug.media.video.marking import fill_in_original
from uieplug.media.video.reader import Item
from uieplug.media.video.seeking import duration_of, reading, span_of
from uieplug.media.video.settings import SAMPLE_SECONDS, VideoSettings
from uieplug.media.video.sound_codecs import SoundChanges
from uieplug.media.video.target import Outgrown, Target
from uieplug.media.video.writer import ClipWriter, Encoded
from uieplug.outputs.manifest import Stamp
from uieplug.pipeline import Enhancer
from uieplug.pipeline.frames import FrameEnhancer, sharing_with_encoder
from uieplug.review.clip_measures import ClipMeasures
from uieplug.review.measures import Measures
from uieplug.runtime import threads

log = logging.getLogger(__name__)

ITEMS_AHEAD = 8
FRAMES_TO_WARM_UP = 30
FRAMES_WORTH_KEEPING = 50
COMPARED_SIDE = 1280


@dataclass(frozen=True)
class MadeClip:
    path: Path
    notes: tuple[str, ...]
    """What could not be carried over."""
    damage: Damage | None
    measures: Measures | None
    _source: Stamper

    @property
    def stamps(self) -> tuple[Stamp, Stamp]:
        """The input's and the result's."""
        return self._source.stamp(), Stamp.of(self.path, is_result=True)


@dataclass(frozen=True)
class ClipJob:
    source: Path
    target: Path
    enhancer: Enhancer
    settings: VideoSettings
    _: KW_ONLY
    uniform: UniformCorrection | None = None
    consistent: bool = False
    strip_metadata: bool = False
    compared_with: Path | None = None
    """The source's finished result. Given that, it makes a small clip of before and after."""
    unfinished: Path | None = None
    """A file that keeps the finished frames for a later run of this very job, and is left there."""
    provenance: Provenance | None = None
    """It gets the input's hash here."""

    def run(self, progress: Callable[[int, int | None], None] = lambda *_: None) -> MadeClip:
        """`progress` is told the frames done and their total, and may stop it by raising."""
        unfinished = Unfinished(self.unfinished, self.source)
        try:
            with closing(Stamper(self.source, at_once=bool(self.unfinished))) as stamper:
                making = _Making(self, unfinished, stamper, progress)
                made = making.complete()
                stamper.wait(making.check)  # a short part of a large file is done before its hash
                if self.provenance:
                    fill_in_original(self.target, stamper.stamp().sha256)
                return made
        except BaseException as error:
            # A full disk or a lack of memory may pass. A fault of the clip would come again.
            is_final = isinstance(error, FileError) and not isinstance(error.__cause__, OSError)
            if self.unfinished and (is_final or unfinished.frames < FRAMES_WORTH_KEEPING):
                self.unfinished.unlink(missing_ok=True)
            raise


class _Making:
    def __init__(
        self,
        job: ClipJob,
        unfinished: Unfinished,
        stamper: Stamper,
        progress: Callable[[int, int | None], None],
    ) -> None:
        self.job, self.unfinished, self.stamper, self.progress = job, unfinished, stamper, progress
        self.settings, self.uniform, self.cores = job.settings, job.uniform, threads.count()
        if job.compared_with:
            side = min(job.settings.max_size or COMPARED_SIDE, COMPARED_SIDE)
            self.settings = replace(job.settings, max_size=side, for_viewing=True)
        self.done = unfinished.frames
        self.total: int | None = None

    def complete(self) -> MadeClip:
        job, covering, framing = self.job, self.unfinished.format, self.job.enhancer.edit.framing
        span = span_of(job.source, self.settings, self.check)
        if job.consistent and not (job.uniform or job.compared_with):
            self.uniform = fit_to_clip(job.source, job.enhancer, job.settings, self.check)
        while True:
            with reading(
                job.source,
                self.cores,
                self.check,
                will_skip=span[0] > 0,
                bayer=job.enhancer.edit.bayer,
            ) as reader:
                excerpt = Excerpt(reader, *span)
                self.total = excerpt.expected_frames
                try:
                    target = Target(excerpt, covering, self.settings, job.target.suffix, framing)
                    return self._write(excerpt, target)
                except Outgrown as outgrown:  # which is rare enough not to search every clip first
                    covering = outgrown.covering
                except SoundChanges:  # likewise
                    self.settings = replace(self.settings, recodes_sound=True)
                except av.FFmpegError as error:
                    raise FileError(
                        f"cannot write it as {job.target.suffix}: {error.strerror}"
                    ) from error

    @property
    def _has_memory(self) -> bool:
        """Whether a frame's correction depends on the frames around it."""
        return self.uniform is None and self.job.enhancer.sees_preview

    def check(self) -> None:
        self.progress(self.done, self.total and max(self.total, self.done))

    def _write(self, excerpt: Excerpt, target: Target) -> MadeClip:
        job, unfinished = self.job, self.unfinished
        comparison = SideBySide(target.format) if job.compared_with else None
        header = ClipHeader() if comparison else target.header(job.strip_metadata)
        with ExitStack() as stack:
            writer = ClipWriter(
                stack.enter_context(job.target.open("wb")),
                job.target.suffix,
                excerpt,
                comparison.format if comparison else target.format,
                replace(header, provenance=job.provenance),
                target.settings,
                job.strip_metadata or bool(comparison),
                self.cores,
            )
            stack.callback(writer.close)
            stack.enter_context(unfinished.adding(target.covering, writer.parameter_sets))
            stack.enter_context(sharing_with_encoder(job.enhancer))
            items, measures = self._enhanced(excerpt, target, comparison, stack)
            items = stack.enter_context(closing(ahead(items, ITEMS_AHEAD)))
            for item in self._going_on(items, excerpt) if unfinished.join.frames else items:
                if isinstance(item, Encoded):
                    writer.copy(item)
                elif isinstance(item, VideoFrame):
                    self._note(excerpt, target)
                    unfinished.add(writer.encode(item))
                    self.done = writer.frames
                    self.check()
                else:
                    writer.tracks.write(item)
            unfinished.add(writer.encode(None))
            self._note(excerpt, target)
            writer.finish()
        glitches = unfinished.glitches + writer.tracks.glitches
        notes = () if comparison else (*target.notes(unfinished.changes_size), *writer.notes)
        damage = Damage.of(glitches, excerpt.cut_off_at)
        return MadeClip(job.target, notes, damage, measures.typical(), self.stamper)

    def _note(self, excerpt: Excerpt, target: Target) -> None:
        self.unfinished.note(self.stamper.so_far, target.changes_size, excerpt.new_glitches())

    def _enhanced(
        self, excerpt: Excerpt, target: Target, comparison: SideBySide | None, stack: ExitStack
    ) -> tuple[Iterator[Item], ClipMeasures]:
        fields = Fields(target.format) if target.format.is_interlaced else None
        format = fields.format if fields else target.enhanced
        enhance = FrameEnhancer(self.job.enhancer, format, self.uniform)
        stack.callback(enhance.close)
        items, measures = target.watching(excerpt), ClipMeasures(enhance, self.unfinished.measures)

        def enhanced(raw: Iterable[Item]) -> Iterator[Item]:
            estimates, join = self.unfinished.estimates, self.unfinished.join
            since = float(join.last_pts * excerpt.clip.tick) if join.frames else -math.inf
            raw = measures.before(raw)
            if fields or not self._has_memory:
                return measures.after(enhance.looking_ahead(raw, estimates, since))

            def steadied(items: Iterable[Item], wanted_from: float) -> Iterator[Item]:
                return enhance.looking_ahead(items, estimates, wanted_from)

            return measures.after(across_joins(steadied, raw, excerpt, since))

        if fields:
            return fields.woven(enhanced(fields.apart(items))), measures
        if target.covering.is_interlaced:
            items = deinterlaced(items)
        if comparison:
            if cropper := enhance.cropper:
                items = _each_frame(_conformed(items, format), cropper)
            return comparison.joined(items, excerpt, self._result(excerpt, stack)), measures
        # A crop counts in the input's pixels, so it is shrunk last.
        items = enhanced(items)
        return _conformed(items, target.format) if enhance.cropper else items, measures

    def _result(self, excerpt: Excerpt, stack: ExitStack) -> Excerpt:
        """The part of the finished result that shows `excerpt`."""
        job, start = self.job, 0.0
        assert job.compared_with
        trimmed = job.settings.start or 0
        skipped = excerpt.start - trimmed  # by a sample, for which a whole result may serve
        if skipped and duration_of(job.compared_with, self.check) > SAMPLE_SECONDS + skipped:
            start = max(0, excerpt.input_seconds(0) - trimmed - float(0.99 / excerpt.clip.rate))
        reader = reading(job.compared_with, self.cores, self.check, will_skip=start > 0)
        return Excerpt(stack.enter_context(reader), start)

    def _going_on(self, items: Iterable[Item], excerpt: Excerpt) -> Iterator[Item | Encoded]:
        """The kept frames in place of new ones, each beside its sound, and then the rest."""
        join, kept, tick = self.unfinished.join, self.unfinished.kept(), float(excerpt.clip.tick)
        seconds = excerpt.input_seconds(join.last_pts)
        log.info("%s: going on from %.1f s", self.job.source, seconds)
        step = float(1 / excerpt.clip.rate)  # deinterlacing needs the frame before
        earlier = (
            max(SECONDS_TO_WARM_UP, FRAMES_TO_WARM_UP * step) if self._has_memory else 2 * step
        )
        excerpt.skip_frames_to(seconds - earlier)
        frame = next(kept, None)
        for item in items:
            due = math.inf
            if not isinstance(item, VideoFrame):
                due = (item.dts or 0) * excerpt.clip.ticks[item.stream_index]
            while frame and frame.dts * tick <= due:
                yield frame
                self.check()
                frame = next(kept, None)
            if not isinstance(item, VideoFrame) or (item.pts or 0) > join.last_pts:
                yield item
            else:
                self.check()


def _conformed(items: Iterable[Item], format: FrameFormat) -> Iterator[Item]:
    return _each_frame(items, partial(format.conform, reformatter=VideoReformatter()))


def _each_frame(
    items: Iterable[Item], change: Callable[[VideoFrame], VideoFrame]
) -> Iterator[Item]:
    return (change(item) if isinstance(item, VideoFrame) else item for item in items)
