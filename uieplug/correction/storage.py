"""A UniformCorrection as a file: our own JSON, or a `.cube` table for video editors."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from uieplug.correction.grade.water_colours import WaterColours
from uieplug.correction.json_files import reading
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_table import SIDE
from uieplug.correction.uniform import UniformCorrection, lattice
from uieplug.errors import FileError
from uieplug.files import fingerprint_of

FORMAT_VERSION = 3
CUBE_SIDE = 65
LARGEST_FILE = 32 << 20
LARGEST_NUMBER = 1e4
ORIGIN = "method", "revision", "preset", "options", "weights", "working_size"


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
        fields = _migrated(fields, version)
        if (matrix := checked_numbers(fields["matrix"])).shape != (3, 4):
            raise ValueError("its matrix is not three rows of four numbers")
        table = None if fields["table"] is None else checked_numbers(fields["table"])
        if table is not None and (len(table) < 2 or table.shape != (len(table),) * 3 + (3,)):
            raise ValueError("its table is not a cube")
        folders = tuple(map(str, fields["folders"]))
        origin, water = _checked_origin(fields["origin"]), fields["water"]
        water = None if water is None else checked_water(water)
        return UniformCorrection(matrix, table, origin, folders, fields["clamps"], water=water)


def _checked_origin(given: Any) -> dict[str, Any]:
    """It goes into manifests and results, where no other key may pass for one of the run's."""
    given = dict(given)
    json.dumps(given, allow_nan=False)
    return {key: given.get(key) for key in ORIGIN if key in given or key != "revision"}


def _migrated(fields: dict[str, Any], version: int) -> dict[str, Any]:
    """Format 1 knew no folders, and ran straight into black and white; 1 and 2 knew no water."""
    fields = fields | ({"water": None} if version < 3 else {})
    return fields | ({"folders": [], "clamps": True} if version == 1 else {"clamps": False})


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


def to_cube(correction: UniformCorrection) -> bytes:
    """With its strength and its Grade."""
    colours = lattice(CUBE_SIDE).transpose(2, 1, 0, 3).reshape(1, -1, 3)  # red changes fastest
    rows = (
        f"{r:.5f} {g:.5f} {b:.5f}"
        for r, g, b in replace(correction, denoise=0).apply(colours)[0].tolist()
    )
    return "\n".join(['TITLE "uieplug"', f"LUT_3D_SIZE {CUBE_SIDE}", *rows, ""]).encode()
