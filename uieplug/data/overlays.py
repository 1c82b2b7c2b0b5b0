"""Draws what cameras, vehicles and editors put over a scene, for a network to learn to find."""

import cv2
import numpy as np
from numpy.random import Generator

from uieplug.media.pixels import Pixels

FINER = 3  # it is drawn this much larger and then shrunk, as a preview is
WORDS = "Depth Heading Alt Temp Lat Lon Pitch Roll DIVE ROV REC CAM Hdg m ft C deg N W".split()  # noqa: SIM905
INKS = (255, 255, 0), (255, 140, 0), (0, 255, 0), (255, 30, 30), (0, 255, 255), (0, 0, 0)
WHITE = 255, 255, 255

Colour = tuple[int, ...]


def overlay(height: int, width: int, rng: Generator) -> Pixels:
    """float32 (H, W, 4): colour times opacity, and opacity."""
    canvas = np.zeros((FINER * height, FINER * width, 4), np.uint8)
    kinds = _bars, _port, _panel, _text, _instrument
    count = rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1])
    for kind in sorted(rng.choice(len(kinds), count, p=[0.3, 0.13, 0.17, 0.36, 0.04])):
        kinds[kind](canvas, rng)
    return cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)


def _bars(canvas: Pixels, rng: Generator) -> None:
    """A letterbox, a pillarbox, a frame, or an edge on some sides."""
    choices = [0, 2], [1, 3], [0, 1, 2, 3], list(rng.choice(4, rng.integers(1, 3)))
    sides = choices[rng.integers(4)]
    thickness = np.exp(rng.uniform(np.log(0.005), np.log(0.36 if len(sides) < 4 else 0.1)))
    colour = _ground(rng, black=0.72)
    for side in sides:
        turned = np.rot90(canvas, side)
        turned[: max(2, round(thickness * len(turned)))] = (*colour, 255)


def _port(canvas: Pixels, rng: Generator) -> None:
    """The dark corners of a housing's port, up to a fisheye's whole circle."""
    height, width, _ = canvas.shape
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    shape, (down, across) = rng.uniform(0.5, 1), rng.normal(0, 0.04, 2)
    y, x = (y * shape, x) if rng.random() < 0.7 else (y, x * shape)
    radius = np.hypot(np.float32(y - down), np.float32(x - across)) / np.hypot(1, shape)
    dark = ((radius - rng.uniform(0.62, 0.95)) / rng.uniform(0.005, 0.09)).clip(0, 1)[..., None]
    canvas[:] = canvas + dark * (np.array([*_ground(rng, black=1), 255], np.float32) - canvas)


def _panel(canvas: Pixels, rng: Generator) -> None:
    """A box or a band at the edge, which may let the scene through, and mostly has text on it."""
    height, width, _ = canvas.shape
    is_band = rng.random() < 0.35
    rows = round(height * (rng.uniform(0.04, 0.15) if is_band else rng.uniform(0.06, 0.35)))
    columns = width if is_band else round(width * rng.uniform(0.1, 0.45))
    top, left = _near_an_end(height - rows, rng), _near_an_end(width - columns, rng)
    opacity, ground = min(1, rng.uniform(0.5, 1.6)), _ground(rng, black=0.6)
    panel = np.empty((rows, columns, 4), np.uint8)
    panel[:] = np.multiply((*ground, 255), opacity)
    if rng.random() < 0.75:
        size = FINER * rng.uniform(3, 9)
        for y in np.arange(1.3 * size, rows, 1.6 * size):
            _write(panel, (FINER, y), size, (0, 0, 0) if min(ground) > 150 else _ink(rng), rng)
    canvas[top : top + rows, left : left + columns] = panel


def _text(canvas: Pixels, rng: Generator) -> None:
    """A date, a caption or telemetry, in one or more places."""
    height, width, _ = canvas.shape
    size, ink = FINER * np.exp(rng.uniform(np.log(2.5), np.log(14))), _ink(rng)
    for _ in range(rng.integers(1, 4)):
        lines = rng.choice([1, 1, 1, 2, 4])
        top = _near_an_end(height - 1.5 * lines * size, rng)
        left = _near_an_end(width - 6 * size, rng)
        for line in range(lines):
            _write(canvas, (left, top + (1.1 + 1.5 * line) * size), size, ink, rng)


def _instrument(canvas: Pixels, rng: Generator) -> None:
    """A compass or a cross-hair."""
    height, width, _ = canvas.shape
    radius, ink = round(rng.uniform(0.04, 0.14) * height), (*_ink(rng), 255)
    x, y = (radius + _near_an_end(side - 2 * radius, rng) for side in (width, height))
    cv2.circle(canvas, (x, y), radius, ink, int(rng.integers(2, 5)))
    cv2.drawMarker(canvas, (x, y), ink, cv2.MARKER_CROSS, 2 * radius, 2)


def _write(
    canvas: Pixels, corner: tuple[float, float], size: float, ink: Colour, rng: Generator
) -> None:
    def word() -> str:
        numbers = rng.integers(100, size=3)
        kinds = "{}.{}", "{:02}:{:02}:{:02}", "20{:02}/{:02}/{:02}", *rng.choice(WORDS, 2)
        return str(rng.choice(kinds)).format(*numbers)

    words = " ".join(word() for _ in range(rng.integers(1, 6)))
    letters = np.zeros(canvas.shape[:2], np.uint8)
    origin, font = (round(corner[0]), round(corner[1])), int(rng.integers(5))
    cv2.putText(letters, words, origin, font, size / 22, 255, int(rng.integers(1, 4)))
    if rng.random() < 0.3:
        canvas[cv2.dilate(letters, np.ones((4, 4), np.uint8)) > 127] = 0, 0, 0, 255
    canvas[letters > 110] = (*ink, 255)


def _near_an_end(room: float, rng: Generator) -> int:
    share = rng.random() if rng.random() < 0.2 else abs(rng.integers(2) - 0.07 * rng.random() ** 2)
    return round(share * max(room, 0))


def _ink(rng: Generator) -> Colour:
    return WHITE if rng.random() < 0.55 else INKS[rng.integers(len(INKS))]


def _ground(rng: Generator, black: float) -> Colour:
    """Black, which video may have lifted a little; or else white, grey or any colour."""
    if rng.random() < black:
        return (max(0, int(rng.integers(-20, 20))),) * 3
    others = WHITE, WHITE, (int(rng.integers(20, 240)),) * 3, tuple(rng.integers(256, size=3))
    return others[rng.integers(len(others))]
