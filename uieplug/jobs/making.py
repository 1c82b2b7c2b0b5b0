"""Makes one result, under a temporary name. It runs in a thread here, or on a Dask worker."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from uieplug.errors import FileError, TooLargeError, cause_of
from uieplug.files import status_of, sync
from uieplug.jobs.photo_files import start_stamp, write_result
from uieplug.jobs.reading import read_input
from uieplug.jobs.settings import Settings
from uieplug.media.photo.carrying import left_out, ready_for
from uieplug.media.photo.cropping import cropped, cutout_of
from uieplug.media.photo.formats import decode_photo, encode_pieces, read_bytes, read_photo
from uieplug.media.photo.marking import can_be_marked, marked, unmarked
from uieplug.media.photo.metadata import is_dated, stripped
from uieplug.media.photo.resizing import shrunk
from uieplug.media.photo.side_holes import with_side_holes
from uieplug.media.provenance import Provenance
from uieplug.media.video.damage import Damage
from uieplug.outputs.folder import Draft
from uieplug.pipeline import Enhancer
from uieplug.pipeline.devices import explaining_memory
from uieplug.pipeline.photos import enhance_photo
from uieplug.review.measures import measure_photo, sampled

Progress = Callable[[int, int | None], None]
"""Is told how many of a clip's frames are done, and how many there are if that is known."""


def make(
    draft: Draft, settings: Settings, enhancer: Enhancer, progress: Progress = lambda *_: None
) -> Draft:
    """The draft with its file written, or else with an error."""
    try:
        if not draft.source.is_file():
            raise FileError(
                "it is not a regular file" if draft.source.exists() else "there is no such file"
            )
        with explaining_memory("try fewer --threads, or a lower --resolution"):
            if draft.task.is_clip:
                made = _clip(draft, settings, enhancer, progress)
            elif draft.compared:
                made = _comparison(draft, draft.compared, settings)
            else:
                made = _photo(draft, settings, enhancer)
        if made.stamps and not made.stamps[0].matches(draft.source):
            raise FileError("it changed while it was being read")
        return made
    except Exception as error:  # one odd file must not end a survey's run
        draft.path.unlink(missing_ok=True)
        # A new error, since this one's traceback holds on to the photo's memory.
        kind = TooLargeError if isinstance(error, MemoryError) else FileError
        return replace(draft, error=kind(cause_of(error)))


def _photo(draft: Draft, settings: Settings, enhancer: Enhancer) -> Draft:
    suffix = draft.path.suffix
    provenance = _provenance(draft, settings) if can_be_marked(suffix) else None
    is_hashed = draft.is_recorded or provenance is not None
    before, source, status = read_input(draft.source, settings.edit.bayer, hashed=is_hashed)
    before = ready_for(unmarked(with_side_holes(before, draft.source)), suffix)
    if settings.strip_metadata:
        # Its side files are left behind.
        before = replace(before, metadata=stripped(before.metadata), has_holes_beside=False)
    framing = enhancer.edit.framing
    if settings.max_size and not framing:
        # First, so that there is less to correct. A method may enlarge it again.
        before = shrunk(before, max(1, settings.max_size // enhancer.method.scale))
    cutout = cutout_of(before, framing) if framing else None
    raw = sampled(before, cutout)  # now, since its pixels are reused
    after, correction = enhance_photo(before, enhancer, settings.photo_correction, reuse=True)
    if settings.max_size and framing:  # which counts in the input's pixels
        after = shrunk(after, settings.max_size)
    with enhancer.running():  # with a Grade, the colour of the water is the user's choice
        measures = measure_photo(raw, after, None if enhancer.edit.grade else correction, cutout)
    del correction  # for a method that sees the picture itself, it is as large as several photos
    if provenance:
        after = marked(after, suffix, provenance._replace(original=source().sha256))
    del before  # a large photo's worth of memory, before the encoder takes its own
    pieces = encode_pieces(after, suffix, settings.quality)
    result = write_result(draft.path, pieces, hashed=draft.is_recorded)
    return replace(
        draft,
        stamps=(source(), result),
        left_out=tuple(left_out(after, suffix)),
        damage=Damage(blank_share=round(after.blank_share, 3)) if after.blank_share else None,
        measures=measures._asdict() if measures else None,
        date=None if settings.strip_metadata or is_dated(after.metadata) else status.st_mtime_ns,
    )


def _comparison(draft: Draft, result: Path, settings: Settings) -> Draft:
    from uieplug.media.photo.comparison import LONGEST_SIDE, side_by_side

    status, data = status_of(draft.source), read_bytes(draft.source)
    source = start_stamp(data, status, hashed=draft.is_recorded)
    framing = settings.edit.framing
    at_least = None if framing else LONGEST_SIDE  # a crop counts in pixels of the full size
    before = decode_photo(data, draft.source.suffix, at_least, settings.edit.bayer)
    before = cropped(with_side_holes(before, draft.source), cutout_of(before, framing))
    both = ready_for(before, result.suffix), read_photo(result, at_least=LONGEST_SIDE)
    suffix = draft.path.suffix
    joined = side_by_side(*(shrunk(ready_for(each, suffix), LONGEST_SIDE) for each in both))
    pieces = encode_pieces(joined, suffix, settings.quality)
    made = write_result(draft.path, pieces, hashed=draft.is_recorded)
    return replace(draft, stamps=(source(), made))


def _clip(draft: Draft, settings: Settings, enhancer: Enhancer, progress: Progress) -> Draft:
    from uieplug.jobs.clip import ClipJob  # PyAV takes a moment to import
    from uieplug.media.video.opening import has_date

    made = ClipJob(
        draft.source,
        draft.path,
        enhancer,
        settings.video,
        uniform=settings.video_correction,
        consistent=settings.consistent,
        strip_metadata=settings.strip_metadata,
        compared_with=draft.compared,
        unfinished=draft.unfinished,
        provenance=_provenance(draft, settings),
    ).run(progress)
    sync(draft.path)
    measures = made.measures._asdict() if made.measures else None
    if not (settings.strip_metadata or draft.compared or has_date(draft.path)):
        draft = replace(draft, date=draft.source.stat().st_mtime_ns)
    return replace(
        draft, stamps=made.stamps, left_out=made.notes, damage=made.damage, measures=measures
    )


def _provenance(draft: Draft, settings: Settings) -> Provenance | None:
    """A comparison has no metadata."""
    is_wanted = draft.task.kind in ("photo", "video") and not settings.strip_metadata
    return Provenance.of(draft.made_with) if is_wanted else None
