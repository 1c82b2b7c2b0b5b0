"""All that is to be done to a picture, as one value."""

from collections.abc import Mapping
from dataclasses import field, fields, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from uieplug.correction.grade import LIMITS, NO_GRADE, Grade
from uieplug.errors import UsageError
from uieplug.media.framing import MOST_DEGREES, Crop, Framing
from uieplug.media.video.settings import VideoSettings
from uieplug.pipeline.own_file import Asked
from uieplug.plugin.options import Options
from uieplug.plugin.registry import DEFAULT_METHOD
from uieplug.values import frozen

if TYPE_CHECKING:
    from uieplug.finishing.stage import Stage

FINISHING = "despeckle", "denoise", "denoise_luma", "sharpen"
BY_SURROUNDINGS = "dehaze", "shadows", "highlights"
"""The Grade's controls that look at a pixel's surroundings, and so are stages too."""
SHARES = "strength", *FINISHING
"""The controls that run from 0 to 1."""
LONGEST_CLIP = 1e7  # seconds


@frozen()
class MethodChoice:
    """The part of an Edit that needs loading."""

    name: Asked | None = None
    """By default the method that `weights` were trained for, or else the default one."""
    preset: str | None = None
    weights: Path | None = None
    options: Options = field(default_factory=dict, hash=False)
    resolution: int | str = "auto"


@frozen()
class Edit:
    """The command line, Python and the studio each make one."""

    method: MethodChoice = field(default_factory=MethodChoice)
    strength: float = 1.0
    grade: Grade = NO_GRADE
    despeckle: float = 0.0
    denoise: float = 0.0
    denoise_luma: float = 0.0
    sharpen: float = 0.0
    crop: str | None = None
    """WxH+X+Y, in pixels of the upright picture once it is straightened."""
    straighten: float = 0.0
    """In degrees, clockwise."""
    start: float | None = None
    end: float | None = None
    """The part of a clip that is kept, in seconds."""
    bayer: str | None = None
    """The pattern of grey pictures that are a mosaic. It is for reading files."""

    def __post_init__(self) -> None:
        for name in SHARES:
            object.__setattr__(self, name, _checked(name, getattr(self, name), 1))
        degrees = _checked("straighten", self.straighten, MOST_DEGREES, -MOST_DEGREES)
        object.__setattr__(self, "straighten", degrees)
        if self.crop is not None:
            object.__setattr__(self, "crop", str(Crop.parse(self.crop)))
        VideoSettings(start=self.start, end=self.end)  # which checks them
        if not isinstance(self.grade, Grade):
            raise UsageError(f"grade must be a uieplug.Grade, not {self.grade!r:.60}")

    @property
    def stages(self) -> list["Stage[Any]"]:
        """Those of finishing that are in use, in order."""
        amounts = vars(self) | vars(self.grade)
        if not any(amounts[name] for name in FINISHING + BY_SURROUNDINGS):
            return []
        from uieplug.finishing import STAGES  # most runs have no use for it

        return [stage(amounts[stage.control]) for stage in STAGES if amounts[stage.control]]

    @property
    def grade_by_colour(self) -> Grade:
        return replace(self.grade, **dict.fromkeys(BY_SURROUNDINGS, 0))

    @property
    def framing(self) -> Framing:
        return Framing(Crop.parse(self.crop) if self.crop else None, self.straighten)

    @property
    def needs_scene(self) -> bool:
        return bool(self.grade.water_blue) or self.stages_need_scene

    @property
    def stages_need_scene(self) -> bool:
        """Then each picture needs its own, even under a correction that serves many."""
        return any(stage.needs_scene for stage in self.stages)

    def without_finishing(self) -> Self:
        """For a small copy, in which shrinking has averaged the finest detail away."""
        return self.adjusted(**dict.fromkeys(FINISHING, 0))

    def adjusted(self, **controls: Any) -> Self:
        """What is not given, or is None, stays as it is."""
        given = {name: value for name, value in controls.items() if value is not None}
        return replace(self, **given)

    def describe(self) -> dict[str, Any]:
        """For a manifest. A control that is not in use is left out, as before it existed."""
        controls: dict[str, Any] = self.grade.to_dict() | {
            stage.control: stage.amount for stage in self.stages
        }
        controls |= {"crop": self.crop, "straighten": self.straighten, "bayer": self.bayer}
        return {"strength": self.strength} | {k: v for k, v in controls.items() if v}

    def to_dict(self) -> dict[str, Any]:
        """As the studio keeps it: the method by its name, and the Grade's numbers by theirs."""
        values = vars(self) | {"method": self.method.name or DEFAULT_METHOD}
        return {
            k: v for k, v in values.items() if k not in ("grade", "bayer")
        } | self.grade.to_dict()

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> Self:
        """What is left out has its default. It can name no weights, so it is safe to pass on."""
        values = cls().to_dict()
        if unknown := given.keys() - values.keys():
            raise UsageError(f"there is no setting {min(unknown)!r:.40}")
        values |= given
        if not isinstance(name := values.pop("method"), str):
            raise UsageError("method must be a name")
        for key in ("start", "end"):
            values[key] = None if values[key] is None else _checked(key, values[key], LONGEST_CLIP)
        grade = Grade(**{key: values.pop(key) for key in LIMITS})
        return cls(MethodChoice(None if name == DEFAULT_METHOD else name), grade=grade, **values)


CONTROLS = tuple(
    each.name for each in fields(Edit) if each.name not in ("method", "start", "end", "bayer")
)
"""What `uieplug.load` and `Enhancer.adjusted` take of an Edit, beside the method."""


def _checked(name: str, value: Any, most: float, least: float = 0) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        raise UsageError(f"{name} must be a number from {least:g} to {most:g}, not {value!r:.40}")
    return float(value)
