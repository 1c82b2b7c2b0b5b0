"""`--consistent`: one correction for all of a run's photos."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from uieplug.correction import Preview
from uieplug.correction.storage import read_correction, to_json
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.files import write_atomically
from uieplug.jobs.destination import STATE_FOLDER
from uieplug.jobs.manifest import Manifest
from uieplug.jobs.plan import Plan
from uieplug.media.formats import read_photo
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photos import srgb_preview
from uieplug.pipeline.uniform import fit_uniform, origin_of

SAMPLE_SIZE = 32


def shared_correction(
    plan: Plan, enhancer: Enhancer, overwrite: bool, manifest: Manifest | None = None
) -> UniformCorrection | None:
    """The one stored in the output folder, or else a new one, which is stored there."""
    stored = plan.folder / STATE_FOLDER / "correction.json"
    if plan.keeps_manifest and stored.exists():
        correction = read_correction(stored)
        if correction.origin == origin_of(enhancer):
            return correction
        if not overwrite:
            raise FileError(
                f"{stored} was fitted with another method or weights; name it with --correction "
                "to go on with it, or add --overwrite to fit it again"
            )
    photos = [Path(task.source) for task in plan.tasks if task.kind == "photo"]
    fitted = fit_uniform(_sample(photos, enhancer), enhancer)
    if fitted and plan.keeps_manifest:
        write_atomically(stored, to_json(fitted))
    return fitted


def _sample(photos: Sequence[Path], enhancer: Enhancer) -> Iterator[Preview]:
    """The first readable photo of each stretch of the dive."""
    count = min(SAMPLE_SIZE, len(photos))
    for stretch in range(count):
        for path in photos[stretch * len(photos) // count : (stretch + 1) * len(photos) // count]:
            with suppress(FileError):  # it is named when its own turn comes
                yield srgb_preview(read_photo(path), enhancer)
                break
