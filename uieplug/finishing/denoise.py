"""`--denoise`, which takes out colour noise."""

from collections.abc import Sequence

from uieplug.correction.operators import YUV
from uieplug.correction.operators.arrays import Pixels
from uieplug.correction.operators.yuv import Planes
from uieplug.finishing.stage import Stage


class Denoise(Stage):
    control, margin = "denoise", 96

    def on_pixels(self, pixels: Pixels, patches: Sequence[Pixels]) -> None:
        from uieplug.finishing.colour_noise import denoise_pixels  # OpenCV is slow to import

        denoise_pixels(pixels, patches, self.amount)

    def on_planes(self, planes: Planes, yuv: YUV) -> None:
        from uieplug.finishing.colour_noise import denoise_planes

        denoise_planes(planes, yuv, self.amount)
