"""What is wrong with an input, and where. Times are in seconds, as a player counts the input's."""

import math
from collections.abc import Iterable
from typing import Self

from uieplug.values import frozen

Stretch = tuple[float, float]

NEAR = 0.25  # glitches this close together are named as one
MOST_NAMED = 8


@frozen()
class Damage:
    glitches: tuple[Stretch, ...] = ()
    cut_off_at: float | None = None
    blank_share: float = 0.0
    """Of a RAW photo, where its file holds only zeros."""

    @classmethod
    def of(cls, glitches: Iterable[Stretch], cut_off_at: float | None) -> Self | None:
        """None for a sound clip. The frame through which a cut goes is no glitch of its own."""
        last = math.inf if cut_off_at is None else cut_off_at - NEAR
        apart = tuple(glitch for glitch in merged(glitches) if glitch[0] < last)
        return cls(apart, cut_off_at) if apart or cut_off_at is not None else None

    def __str__(self) -> str:
        named = [_in_words(*each) for each in self.glitches[:MOST_NAMED]]
        if more := len(self.glitches[MOST_NAMED:]):
            named.append(f"and in {more} more {'place' if more == 1 else 'places'}")
        parts = [f"damaged at {', '.join(named)}"] if named else []
        parts += [] if self.cut_off_at is None else [f"cut off at {self.cut_off_at:.1f} s"]
        parts += [f"damaged: {self.blank_share:.0%} of it is zeros"] * bool(self.blank_share)
        return f"it is {', and '.join(parts)}"


def merged(stretches: Iterable[Stretch]) -> tuple[Stretch, ...]:
    result: list[Stretch] = []
    for start, end in sorted((round(start, 3), round(end, 3)) for start, end in stretches):
        if result and start <= result[-1][1] + NEAR:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return tuple(result)


def _in_words(start: float, end: float) -> str:
    return "-".join(dict.fromkeys((f"{start:.1f}", f"{end:.1f}"))) + " s"
