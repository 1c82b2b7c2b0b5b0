"""A paired set from clean photos."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from uieplug.data.pairs import dimensions, read_rgb
from uieplug.data.sets import by_stem, partner
from uieplug.data.water import nearness_from, submerge
from uieplug.errors import FileError, UsageError
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.pixels import Pixels
from uieplug.output_file import OutputFile


@dataclass(frozen=True)
class Dive:
    """One photo in one type of water."""

    clean: Path
    depth_maps: list[Path] | None
    name: str
    water: str

    def write(self, out: Path, seed: int, overwrite: bool) -> None:
        clean = read_rgb(self.clean)
        # Seeded by name, so that a pair does not depend on what else is in the folder.
        rng = np.random.default_rng([seed, *os.fsencode(self.name)])
        raw = submerge(clean, self.water, rng, self._nearness(clean))
        files = {
            OutputFile(out / part / self.name, overwrite): encode_photo(Photo(picture), ".png")
            for part, picture in (("reference", clean), ("raw", raw))
        }
        for file, data in files.items():
            file.check(data)
        for file, data in files.items():
            file.write(data)

    def _nearness(self, clean: Pixels) -> Pixels | None:
        if self.depth_maps is None:
            return None
        path = partner(self.clean, self.depth_maps)
        if path is None:
            raise FileError(f"{self.clean}: it needs exactly one depth map of the same name")
        try:
            disparity = read_photo(path).pixels[..., 1]
        except FileError as error:
            raise FileError(f"{path}: {error}") from error
        (height, width), (rows, columns) = clean.shape[:2], disparity.shape
        if abs(width * rows / (height * columns) - 1) > 0.05:
            raise FileError(f"{path}: it is {dimensions(disparity)}, its photo {dimensions(clean)}")
        return cv2.resize(nearness_from(disparity), (width, height))


def plan_dives(
    folder: Path, out: Path, depth: Path | None, waters: Sequence[str], count: int | None, seed: int
) -> list[Dive]:
    """Every photo in every type of water, or `count` photos picked at random for each type."""
    written = [(out / part).resolve() for part in ("raw", "reference")]
    if any(
        source.resolve().is_relative_to(w) for source in (folder, depth or folder) for w in written
    ):
        raise UsageError(
            f"the pairs would be written among the inputs; choose another folder than {out}"
        )
    maps = by_stem(depth) if depth else None
    photos = [
        (stem if len(paths) == 1 else stem + path.suffix, path, maps and maps.get(stem, []))
        for stem, paths in by_stem(folder).items()
        for path in paths
        if not any(map(path.resolve().is_relative_to, written))
    ]
    if not photos or maps == {}:
        raise FileError(f"there are no photos in {depth if photos else folder}")
    dives = []
    for water in dict.fromkeys(waters):
        picks = np.random.default_rng([seed, *water.encode()]).permutation(len(photos))[:count]
        for stem, path, candidates in (photos[pick] for pick in sorted(picks)):
            dives.append(
                Dive(
                    path,
                    None if maps is None else list(candidates or []),
                    f"{stem}-{water}.png",
                    water,
                )
            )
    return dives
