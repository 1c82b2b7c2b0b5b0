"""`--save-correction`: which correction a run has to save, and its file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from uieplug.correction.storage import digest_of, read_correction, to_cube, to_json
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError, UsageError
from uieplug.files import write_atomically
from uieplug.jobs.settings import Settings
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.tasks import TaskList
from uieplug.pipeline import Enhancer


def correction_to_save(
    listed: TaskList, settings: Settings, enhancer: Enhancer, check: Callable[[], None]
) -> UniformCorrection:
    """The photos' one correction or, in a run of one clip and no photo, that clip's."""
    inputs = [task for task in listed.tasks if task.kind in ("photo", "video")]
    correction = settings.photo_correction
    if settings.consistent and all(task.is_clip for task in inputs):
        from uieplug.jobs.clip import fit_to_clip

        if len(inputs) > 1:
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


def save_correction(
    path: Path, correction: UniformCorrection, enhancer: Enhancer, folder: OutputFolder
) -> None:
    """The same correction may be there already, from a run that was stopped."""
    is_cube, edit = path.suffix.lower() == ".cube", enhancer.edit
    data = to_cube(correction, edit.strength, edit.grade) if is_cube else to_json(correction)
    folder.protect(path)
    if folder.overwrite or not path.exists():
        write_atomically(path, data)
        return
    with suppress(FileError):  # an earlier release wrote it in its own format
        if path.read_bytes() == data or digest_of(read_correction(path)) == digest_of(correction):
            return
    raise FileError(f"{path} exists already; --overwrite replaces it")
