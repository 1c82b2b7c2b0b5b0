"""`--consistent`: one correction for all of a dive's photos, and for no other dive's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath

from uieplug.correction import Preview
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.storage import digest_of, read_correction, to_json
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.files import hash_of, write_atomically
from uieplug.media.folders import STATE_FOLDER
from uieplug.media.photo.formats import read_photo
from uieplug.outputs.manifest import Manifest, Stamp
from uieplug.outputs.tasks import TaskList
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photos import srgb_preview
from uieplug.pipeline.uniform import fit_uniform, origin_of
from uieplug.survey.sampling import sampling

SAMPLE_SIZE = 32
PHOTOS_COMPARED = 8
OTHER_WATER = 0.06  # apart in one channel's share of the mean colour

Sample = Callable[[Sequence[Path], int], Iterator[Preview]]


def shared_correction(
    plan: TaskList,
    enhancer: Enhancer,
    overwrite: bool,
    manifest: Manifest | None,
    check: Callable[[], None] = lambda: None,
) -> UniformCorrection | None:
    """The one that the output folder holds for this dive, or else a new one, which it keeps.

    `check` is called before each photo is read, and may stop the work by raising.
    """
    sample = partial(_sample, enhancer, check)
    folders = defaultdict[str, list[Path]](list)
    for task in plan.tasks:
        if task.kind == "photo":
            folders[str(PurePosixPath(task.name).parent)].append(Path(task.source))
    if not folders:
        return None
    path = plan.folder / STATE_FOLDER / "correction.json"
    stored = read_correction(path) if manifest and path.exists() else None
    if manifest and stored and (inputs := manifest.inputs_corrected_by(digest_of(stored))):
        if stored.origin != origin_of(enhancer):
            objection = "with another method or weights;"
        elif stranger := _other_dive(folders, _Inputs(inputs), stored, sample):
            objection = f"to another dive than that of {stranger}; choose another -o, or"
        else:
            return stored
        if not overwrite:
            raise FileError(
                f"{path} was fitted {objection} name it with --correction to go on with it, "
                "or add --overwrite to fit it again"
            )

    photos = [Path(task.source) for task in plan.tasks if task.kind == "photo"]
    fitted = fit_uniform(sample(photos, SAMPLE_SIZE), enhancer)
    if fitted and manifest:
        fitted = replace(fitted, folders=tuple(sorted(map(_hash, folders))))
        if stored and (digest := digest_of(stored)) != digest_of(fitted):
            write_atomically(path.with_stem(f"correction-{digest[-8:]}"), to_json(stored))
        write_atomically(path, to_json(fitted))
    return fitted


class _Inputs:
    """Knows the photos that a correction was used on by their content, wherever they now are."""

    def __init__(self, stamps: Iterable[Stamp]) -> None:
        self._by_size = defaultdict[int, set[str]](set)
        for stamp in stamps:
            self._by_size[stamp.size].add(stamp.sha256)

    def __contains__(self, path: Path) -> bool:
        with suppress(OSError):
            hashes = path.is_file() and self._by_size.get(path.stat().st_size)
            return bool(hashes and Stamp.of(path).sha256 in hashes)
        return False


def _other_dive(
    folders: dict[str, list[Path]], used: _Inputs, stored: UniformCorrection, sample: Sample
) -> Path | None:
    """A photo that does not belong to the stored correction's dive.

    Names say nothing, since each memory card has the same. Photos belong where they are given
    together with one that the correction was used on. A new folder of them, or photos given
    without the earlier ones that lie beside them, must also show the same water.
    """
    known = {name: _first(photos, used, 1) for name, photos in folders.items()}
    if any(known.values()):
        # Format 1 does not tell the folders that an interrupted run had yet to reach.
        new = [name for name in folders if not known[name] and _hash(name) not in stored.folders]
        new = new if stored.folders else []
        earlier = [photo for name in folders if name not in new for photo in folders[name]]
    else:
        new, places = list(folders), {photo.parent for each in folders.values() for photo in each}
        earlier = _first(_files_in(places), used, SAMPLE_SIZE)
    waters = _waters(sample(earlier, SAMPLE_SIZE)) if new else []
    for name in new:
        apart = [
            min((float(abs(water - other).max()) for other in waters), default=1.0)
            for water in _waters(sample(folders[name], PHOTOS_COMPARED))
        ]
        if apart and sorted(apart)[len(apart) // 2] > OTHER_WATER:
            return folders[name][0]
    return None


def _first(paths: Iterable[Path], used: _Inputs, count: int) -> list[Path]:
    return list(islice((path for path in paths if path in used), count))


def _files_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in sorted(folders):
        with suppress(OSError):
            yield from sorted(folder.iterdir())


def _hash(name: str) -> str:
    return hash_of(ascii(name), 12)


def _waters(previews: Iterable[Preview]) -> list[Floats]:
    """Each channel's share of the mean colour, which exposure leaves alone."""
    means = (preview.planes.mean((1, 2)) for preview in previews)
    return [mean / max(mean.sum(), 1e-12) for mean in means]


def _sample(
    enhancer: Enhancer, check: Callable[[], None], photos: Sequence[Path], count: int
) -> Iterator[Preview]:
    """The first readable photo of each stretch of the dive."""
    count, side = min(count, len(photos)), enhancer.working_size
    edges = [stretch * len(photos) // count for stretch in range(count)]
    stretches = (photos[start:end] for start, end in pairwise([*edges, len(photos)]))

    def read(path: Path) -> Preview:
        return srgb_preview(read_photo(path, side and 2 * side, enhancer.edit.bayer), enhancer)

    def previews() -> Iterator[Preview]:
        with sampling(enhancer, count, check) as sampler:
            yield from filter(None, sampler.one_of_each(read, stretches))

    # Small ones are all read first, so that the method then has every core.
    return iter(list(previews())) if side else previews()
