"""What has been fitted for an output folder's photos, and its file. Nothing in it ever changes."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from uieplug.correction.flat_field import TERMS
from uieplug.correction.grade.water_colours import WaterColours
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.storage import checked_numbers, checked_water
from uieplug.errors import FileError, newer_format
from uieplug.files import fingerprint_of

FORMAT_VERSION = 1
RECORD_NAME = "survey.safetensors"
BYTES_HASHED = 4096
_DAMAGE = SafetensorError, msgspec.ValidationError, ValueError, KeyError, TypeError, OverflowError

Ids = NDArray[np.uint64]


def id_of(source: str) -> int:
    """Knows a photo wherever its folder is moved, without reading all of it; 0 if it cannot."""
    path = Path(source)
    try:
        if not path.is_file():
            return 0
        with path.open("rb", buffering=0) as file:
            size, start = os.fstat(file.fileno()).st_size, file.read(BYTES_HASHED)
            file.seek(size // 2)
            known_by = b"%b/%d/%b" % (os.fsencode(path.name), size, start + file.read(BYTES_HASHED))
    except OSError:
        return 0
    return int.from_bytes(hashlib.sha256(known_by).digest()[:8])


class SurveyBatch(NamedTuple):
    """The photos of one camera and size that were fitted together."""

    camera: str
    flat_field: Floats
    evidence: int
    """The number of photos that the flat field comes from."""
    water: WaterColours
    digest: str


class _StoredBatch(TypedDict):
    camera: str
    evidence: int
    digest: str


class _StoredFacts(TypedDict):
    origin: dict[str, Any]
    batches: list[_StoredBatch]


@dataclass
class SurveyRecord:
    origin: dict[str, Any]
    batches: list[SurveyBatch] = field(default_factory=list)
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Sorted. The next two have a row for each."""
    batch_numbers: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    matrices: Floats = field(default_factory=lambda: np.zeros((0, 3, 4), np.float32))

    def rows_of(self, ids: Ids) -> NDArray[np.intp]:
        """−1 for a photo that is new."""
        if not len(self.ids):
            return np.full(len(ids), -1)
        rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[rows] == ids, rows, -1)

    def add(self, fitted: Sequence[tuple[SurveyBatch, Ids, Floats]]) -> None:
        """Each batch, which gets its digest here, with its photos and their matrices."""
        parts = [(self.ids, self.batch_numbers, self.matrices)]
        for batch, ids, matrices in fitted:
            parts.append((ids, np.full(len(ids), len(self.batches), np.int32), matrices))
            content = b"".join(x.tobytes() for x in (batch.flat_field, batch.water, ids, matrices))
            self.batches.append(batch._replace(digest=fingerprint_of(content)))
        ids, numbers, matrices = map(np.concatenate, zip(*parts, strict=True))
        self.ids, first = np.unique(ids, return_index=True)
        self.batch_numbers, self.matrices = numbers[first], matrices[first]

    def to_bytes(self) -> bytes:
        tensors: dict[str, NDArray[Any]]
        tensors = {"ids": self.ids, "batches": self.batch_numbers, "matrices": self.matrices}
        for number, batch in enumerate(self.batches):
            tensors[f"flat_field.{number}"] = np.ascontiguousarray(batch.flat_field)
            tensors[f"water.{number}"] = np.ascontiguousarray(batch.water, np.uint8)
        batches = [
            {"camera": each.camera, "evidence": each.evidence, "digest": each.digest}
            for each in self.batches
        ]
        facts = {"format": FORMAT_VERSION, "origin": self.origin, "batches": batches}
        return save(tensors, {"uieplug_survey": json.dumps(facts)})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, "np") as file:
                facts, names = json.loads(file.metadata()["uieplug_survey"]), file.keys()
                if (version := facts["format"]) != FORMAT_VERSION:
                    raise newer_format(path, "survey", version)
                tensors = {name: file.get_tensor(name) for name in names}
            stored = msgspec.convert(facts, _StoredFacts)
            batches = [
                SurveyBatch(
                    flat_field=checked_numbers(tensors[f"flat_field.{number}"]).reshape(3, TERMS),
                    water=checked_water(tensors[f"water.{number}"].astype(int)),
                    **each,
                )
                for number, each in enumerate(stored["batches"])
            ]
            ids, numbers = tensors["ids"], tensors["batches"]
            matrices = checked_numbers(tensors["matrices"]).reshape(len(ids), 3, 4)
            if not (
                (ids.dtype, numbers.dtype, ids.shape) == (np.uint64, np.int32, numbers.shape)
                and (ids[1:] > ids[:-1]).all()
                and 0 <= numbers.min() <= numbers.max() < len(batches)
            ):
                raise ValueError("its list of photos is not in order")
            return cls(stored["origin"], batches, ids, numbers, matrices)
        except _DAMAGE as error:
            raise FileError(
                f"{path} is damaged ({error}); delete it and add --overwrite to fit it again"
            ) from error
