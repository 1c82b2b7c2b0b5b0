"""`--save-correction`: which correction a run has to save, and its file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from uieplug.correction.storage import digest_of, read_correction, to_cube, to_json
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError, UsageError
from uieplug.jobs.settings import Settings
from uieplug.media.colour import space as colour
from uieplug.output_file import OutputFile
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.tasks import TaskList
from uieplug.pipeline import Enhancer
from uieplug.pipeline.applying import EditedCorrection
from uieplug.pipeline.edit import Edit
from uieplug.pipeline.uniform import uniform_in


def correction_to_save(
    listed: TaskList, settings: Settings, enhancer: Enhancer, check: Callable[[], None]
) -> UniformCorrection:
    """The photos' one correction or, in a run of one recording and no photo, its own."""
    inputs = [task for task in listed.tasks if task.kind in ("photo", "video")]
    correction = settings.photo_correction
    if settings.consistent and all(task.is_clip for task in inputs):
        from uieplug.jobs.recording import fit_to_clip

        recording = settings.video.recording_of(Path(inputs[0].source))
        if any(Path(task.source) not in recording for task in inputs):
            raise UsageError(
                "each clip has a correction of its own, so --save-correction takes one clip"
            )
        try:
            correction = fit_to_clip(Path(inputs[0].source), enhancer, settings.video, check)
        except FileError as error:
            raise FileError(f"{inputs[0].source}: {error}") from error
    if correction is None:
        raise UsageError(
            "--save-correction needs --consistent with some photos or one clip, or --correction"
        )
    return correction


def cube_for(clips: list[Path], correction: UniformCorrection, edit: Edit) -> bytes:
    """For the clips' own values, to which an editor applies it. Without any, for sRGB."""
    spaces = [_space_of(clip, edit) for clip in dict.fromkeys(clips)] or [None]
    if not all(colour.agree(space, spaces[0]) for space in spaces):
        raise UsageError("a .cube is for one colour space, and these clips have several")
    return to_cube(EditedCorrection(uniform_in(spaces[0], correction), edit).apply_to_colours)


def _space_of(clip: Path, edit: Edit) -> colour.ColourSpace | None:
    from uieplug.media.video.seeking import frame_at  # PyAV takes a moment to import

    try:
        frame = frame_at(clip, edit.start or 0, bayer=edit.bayer)
    except FileError as error:
        raise FileError(f"{clip}: {error}") from error
    return colour.from_codes(frame.color_primaries, frame.color_trc)


def save_correction(
    path: Path,
    correction: UniformCorrection,
    enhancer: Enhancer,
    listed: TaskList,
    folder: OutputFolder,
) -> None:
    """The same correction may be there already, from a run that was stopped."""
    is_cube, sources = path.suffix.lower() == ".cube", [Path(t.source) for t in listed.tasks]
    clips = sources if all(task.is_clip for task in listed.tasks) else []
    data = cube_for(clips, correction, enhancer.edit) if is_cube else to_json(correction)
    folder.protect(path)
    with suppress(FileError):  # an earlier release wrote it in its own format
        is_kept = path.is_file() and not folder.overwrite
        if is_kept and digest_of(read_correction(path)) == digest_of(correction):
            return
    file = OutputFile(path, folder.overwrite)
    file.check(data)
    file.write(data)
