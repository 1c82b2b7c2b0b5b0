"""What has been fitted for an output folder's photos, and its file. Nothing in it ever changes."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from uieplug.correction.flat_field import TERMS, TOE
from uieplug.correction.grade.water_colours import WaterColours
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.storage import checked_numbers, checked_water
from uieplug.errors import FileError, newer_format
from uieplug.files import fingerprint_of

FORMAT_VERSION = 2
RECORD_NAME = "survey.safetensors"
BYTES_HASHED = 4096
POINTS_KEPT = 40  # of an overlap
SAMPLE_SHAPE = 2, POINTS_KEPT, 5
_DAMAGE = SafetensorError, msgspec.ValidationError, ValueError, KeyError, TypeError, OverflowError

Ids = NDArray[np.uint64]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Stops = Annotated[float, msgspec.Meta(ge=0, le=3)]
_Value = Annotated[float, msgspec.Meta(gt=0, le=1)]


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


class BatchFacts(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults are those of format 1."""

    camera: str
    evidence: int
    """The number of photos that the flat field comes from."""
    toe: _Share = TOE
    curve: tuple[_Stops, _Share] = 0, 0
    ground: tuple[_Value, _Value, _Value] | None = None
    stretches: int = 0
    """Those that begin in this batch."""
    neighbours: int = 0
    matched: int = 0
    """Its photos that follow another, and those of them that were found to overlap it."""
    digest: str = ""


class SurveyBatch(NamedTuple):
    """The photos of one dive and size that were fitted together."""

    facts: BatchFacts
    flat_field: Floats
    water: WaterColours


class Fitted(NamedTuple):
    """A batch, and a row for each of its photos."""

    batch: SurveyBatch
    ids: Ids
    matrices: Floats
    gains: Floats
    pairs: Ids
    """(P, 2): some photos that overlap, the later first."""
    samples: Floats
    """(P, 2, N, 5): x, y and colour of the same ground in both."""


class _StoredFacts(msgspec.Struct):
    origin: dict[str, Any]
    batches: list[BatchFacts]
    is_exposed: bool = False


@dataclass
class SurveyRecord:
    origin: dict[str, Any]
    is_exposed: bool = True
    """For its seabed. One that was begun in format 1 goes on at the method's own level."""
    batches: list[SurveyBatch] = field(default_factory=list)
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Sorted. The next three have a row for each."""
    batch_numbers: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))
    matrices: Floats = field(default_factory=lambda: np.zeros((0, 3, 4), np.float32))
    gains: Floats = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    pairs: Ids = field(default_factory=lambda: np.zeros((0, 2), np.uint64))
    samples: Floats = field(default_factory=lambda: np.zeros((0, *SAMPLE_SHAPE), np.float16))

    def rows_of(self, ids: Ids) -> NDArray[np.intp]:
        """−1 for a photo that is new."""
        if not len(self.ids):
            return np.full(ids.shape, -1)
        rows = np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[rows] == ids, rows, -1)

    def add(self, fitted: Sequence[Fitted]) -> None:
        """Each batch gets its digest here."""
        parts = [(self.ids, self.batch_numbers, self.matrices, self.gains)]
        for batch, ids, matrices, gains, _, _ in fitted:
            parts.append((ids, np.full(len(ids), len(self.batches), np.int32), matrices, gains))
            arrays = (x.tobytes() for x in (batch.flat_field, batch.water, ids, matrices, gains))
            digest = fingerprint_of(msgspec.json.encode(batch.facts) + b"".join(arrays))
            facts = msgspec.structs.replace(batch.facts, digest=digest)
            self.batches.append(batch._replace(facts=facts))
        ids, *rest = map(np.concatenate, zip(*parts, strict=True))
        self.ids, first = np.unique(ids, return_index=True)
        self.batch_numbers, self.matrices, self.gains = (each[first] for each in rest)
        self.pairs = np.concatenate([self.pairs, *(each.pairs for each in fitted)])
        samples = self.samples, *(each.samples for each in fitted)
        self.samples = np.concatenate(samples, dtype=np.float16)

    def to_bytes(self) -> bytes:
        tensors: dict[str, NDArray[Any]]
        tensors = {"ids": self.ids, "batches": self.batch_numbers, "matrices": self.matrices}
        tensors |= {"gains": self.gains, "pairs": self.pairs, "samples": self.samples}
        for number, batch in enumerate(self.batches):
            tensors[f"flat_field.{number}"] = np.ascontiguousarray(batch.flat_field)
            tensors[f"water.{number}"] = np.ascontiguousarray(batch.water, np.uint8)
        stored = _StoredFacts(self.origin, [each.facts for each in self.batches], self.is_exposed)
        facts = {"format": FORMAT_VERSION, **msgspec.to_builtins(stored)}
        return save(tensors, {"uieplug_survey": json.dumps(facts)})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, "np") as file:
                facts, names = json.loads(file.metadata()["uieplug_survey"]), file.keys()
                if (version := facts["format"]) not in (1, FORMAT_VERSION):
                    raise newer_format(path, "survey", version)
                tensors = {name: file.get_tensor(name) for name in names}
            if version == 1:
                tensors |= _lacking_in_format_1(len(tensors["ids"]))
            return cls._checked(msgspec.convert(facts, _StoredFacts), tensors)
        except _DAMAGE as error:
            raise FileError(
                f"{path} is damaged ({error}); delete it and add --overwrite to fit it again"
            ) from error

    @classmethod
    def _checked(cls, stored: _StoredFacts, tensors: dict[str, NDArray[Any]]) -> Self:
        batches = [
            SurveyBatch(
                facts,
                checked_numbers(tensors[f"flat_field.{number}"]).reshape(3, TERMS),
                checked_water(tensors[f"water.{number}"].astype(int)),
            )
            for number, facts in enumerate(stored.batches)
        ]
        ids, numbers, pairs = tensors["ids"], tensors["batches"], tensors["pairs"].reshape(-1, 2)
        matrices = checked_numbers(tensors["matrices"]).reshape(len(ids), 3, 4)
        gains = checked_numbers(tensors["gains"]).reshape(len(ids), 3)
        samples = checked_numbers(tensors["samples"]).reshape(len(pairs), *SAMPLE_SHAPE)
        if not (
            [each.dtype.name for each in (ids, pairs, numbers)] == ["uint64", "uint64", "int32"]
            and ids.shape == numbers.shape
            and (ids[1:] > ids[:-1]).all()
            and 0 <= numbers.min() <= numbers.max() < len(batches)
        ):
            raise ValueError("its list of photos is not in order")
        photos = ids, numbers, matrices, gains
        return cls(stored.origin, stored.is_exposed, batches, *photos, pairs, samples)


def _lacking_in_format_1(photos: int) -> dict[str, NDArray[Any]]:
    return {"gains": np.zeros((photos, 3)), "pairs": np.zeros(0, np.uint64), "samples": np.zeros(0)}
