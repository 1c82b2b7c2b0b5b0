"""Where some pixels lie in their picture."""

from typing import NamedTuple, Self

from uieplug.correction.operators.arrays import Pixels


class Window(NamedTuple):
    top: int
    left: int
    height: int
    width: int
    picture: tuple[int, int]
    """The whole picture's height and width."""

    @classmethod
    def of(cls, pixels: Pixels, given: Self | None = None) -> Self:
        """The given one, which must suit the pixels, or else the whole of them."""
        height, width = pixels.shape[:2]
        if given is None:
            return cls(0, 0, height, width, (height, width))
        is_inside = 0 <= given.top <= given.picture[0] - height
        is_inside &= 0 <= given.left <= given.picture[1] - width
        if not is_inside or (given.height, given.width) != (height, width):
            raise ValueError(f"{width}×{height} pixels cannot lie at {given}")
        return given

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    @property
    def place(self) -> tuple[int, int, int, int]:
        """As the kernels take it."""
        return *self.picture, self.top, self.left

    def grown(self, margin: int, step: int = 1) -> Self:
        """By at least `margin` within the picture, with its corner on a multiple of `step`."""
        top, left = (max(0, at - margin) // step * step for at in (self.top, self.left))
        bottom = min(self.top + self.height + margin, self.picture[0])
        right = min(self.left + self.width + margin, self.picture[1])
        return self._replace(top=top, left=left, height=bottom - top, width=right - left)

    def within(self, outer: Self) -> Self:
        """The same pixels, if `outer` were the picture."""
        top, left = self.top - outer.top, self.left - outer.left
        return self._replace(top=top, left=left, picture=(outer.height, outer.width))
