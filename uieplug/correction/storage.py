"""A UniformCorrection as a file: our own JSON, or a `.cube` table for video editors."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from uieplug.correction.grade.water_colours import WaterColours
from uieplug.correction.json_files import reading
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_table import SIDE
from uieplug.correction.uniform import UniformCorrection, lattice
from uieplug.errors import FileError
from uieplug.files import fingerprint_of
from uieplug.plugin.documents import checked

FORMAT_VERSION = 3
CUBE_SIDE = 65
LARGEST_FILE = 32 << 20
LARGEST_NUMBER = 1e4
ORIGIN = "method", "revision", "preset", "options", "weights", "working_size", "mosaic"
OPTIONAL = "revision", "mosaic"


Row = tuple[float, float, float, float]


class _StoredCorrection(msgspec.Struct):
    origin: dict[str, Any]
    matrix: Annotated[tuple[Row, Row, Row], msgspec.Meta(description="three rows of four numbers")]
    table: list[Any] | None
    folders: tuple[str, ...] = ()  # since format 2
    water: list[Any] | None = None  # since format 3


def to_json(correction: UniformCorrection) -> bytes:
    table = None if correction.table is None else correction.table.tolist()
    fields = {"origin": correction.origin, "matrix": correction.matrix.tolist(), "table": table}
    # Manifests know it by these bytes, so one from an older file stays in that format.
    if correction.clamps:
        return json.dumps({"uieplug_correction": 1, **fields}).encode()
    fields["folders"] = list(correction.folders)
    if correction.water is None:
        return json.dumps({"uieplug_correction": 2, **fields}).encode()
    fields["water"] = correction.water.tolist()
    return json.dumps({"uieplug_correction": FORMAT_VERSION, **fields}).encode()


def digest_of(correction: UniformCorrection) -> str:
    """What a manifest knows it by."""
    return fingerprint_of(to_json(correction))


def read_correction(path: Path) -> UniformCorrection:
    if path.suffix.lower() == ".cube":
        raise FileError(f"{path}: a .cube is for video editors; --correction takes the .json form")
    wanted = "a correction that --consistent or calibrate saved as JSON"
    with reading(path, "correction", FORMAT_VERSION, LARGEST_FILE, wanted) as (version, fields):
        stored = checked(fields, _StoredCorrection, "it")
        table = None if stored.table is None else checked_numbers(stored.table)
        if table is not None and (len(table) < 2 or table.shape != (len(table),) * 3 + (3,)):
            raise ValueError("its table is not a cube")
        matrix, origin = checked_numbers(stored.matrix), _checked_origin(stored.origin)
        water = None if stored.water is None else checked_water(stored.water)
        # Format 1 ran straight into black and white.
        return UniformCorrection(matrix, table, origin, stored.folders, version == 1, water=water)


def _checked_origin(given: dict[str, Any]) -> dict[str, Any]:
    """It goes into manifests and results, where no other key may pass for one of the run's."""
    json.dumps(given, allow_nan=False)
    return {key: given.get(key) for key in ORIGIN if key in given or key not in OPTIONAL}


def checked_water(rows: object) -> WaterColours:
    water = checked_numbers(rows).astype(np.int64)
    if water.shape[1:] != (4,) or water.min() < 0 or (water >= [SIDE, SIDE, SIDE, 101]).any():
        raise ValueError("its water is not a list of colours with their percentages")
    return water


def checked_numbers(nested: object) -> Floats:
    numbers = np.array(nested)
    if numbers.dtype.kind not in "if":
        raise ValueError("it holds something else where numbers belong")
    if not np.isfinite(numbers).all():
        raise ValueError("it holds numbers that are not finite")
    if (abs(numbers.astype(float)) > LARGEST_NUMBER).any():
        raise ValueError("it holds numbers that are far too large")
    return numbers.astype(np.float32)


def to_cube(apply: Callable[[Floats], Floats]) -> bytes:
    colours = lattice(CUBE_SIDE).transpose(2, 1, 0, 3).reshape(1, -1, 3)  # red changes fastest
    results = apply(colours)[0]
    rows = (f"{r:.5f} {g:.5f} {b:.5f}" for r, g, b in results.tolist())
    return "\n".join(['TITLE "uieplug"', f"LUT_3D_SIZE {CUBE_SIDE}", *rows, ""]).encode()
