"""Labelling photos with the teacher, once, for any number of training runs."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch

from uieplug.data.labels import label_path, write_label
from uieplug.data.pairs import read_rgb
from uieplug.data.sets import TRAINING_PARTS, find_set
from uieplug.media.pixels import resize
from uieplug.models.teacher import SIDE, Teacher


class Labeller:
    def __init__(
        self, sets: Sequence[str], out: Path, device: torch.device, weights: Path | None
    ) -> None:
        found = [find_set(where, within=TRAINING_PARTS) for where in sets]
        self.photos = list(dict.fromkeys(item.raw for each in found for item in each.items))
        self.out, self.device, self.weights = out, device, weights

    @cached_property
    def teacher(self) -> Teacher:
        return Teacher(self.device, self.weights)

    def lacking(self) -> list[Path]:
        return [photo for photo in self.photos if not label_path(self.out, photo).exists()]

    def label(self, photo: Path) -> None:
        picture = torch.from_numpy(resize(read_rgb(photo), SIDE, SIDE)).permute(2, 0, 1) / 255
        write_label(label_path(self.out, photo), self.teacher(picture[None])[0].numpy(force=True))
