"""Draws backscatter on a photo, and the things that look like it but must stay."""

import cv2
import numpy as np

LASERS = (1, 0.1, 0.1), (0.1, 1, 0.2)
IN_A_CROWD = 0.4  # with more care, stragglers would teach it to leave all specks


def spread(rng, low, high):
    """Evenly in the logarithm."""
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def edge(inside, softness):
    return 0.5 + 0.5 * np.tanh(2 * inside / softness)


def speck(rng, at, radius):
    """Its cover at the places `at`, which count from its middle as x + iy, and its reach."""
    kind = rng.choice(["disc", "point", "flake"], p=[0.52, 0.32, 0.16])
    # Movement and a port's corners draw specks out, to the square of this.
    stretch = 1 + (0.25 if kind == "disc" else 0.6) * rng.random() ** 2
    at = at.real / stretch + 1j * at.imag * stretch
    if kind == "point":
        return np.exp(-1.1 * abs(at / radius) ** 2), 1.55 * radius * stretch
    if kind == "flake":
        lumps = (rng.uniform(0, 0.55) * np.exp(7j * rng.random()) for _ in range(3))
        cover = sum(np.exp(-1.6 * abs(at / radius - lump) ** 2) for lump in lumps)
        return cover / cover.max(), 1.7 * radius * stretch
    away, softness = abs(at), max(0.8, radius * spread(rng, 0.05, 0.7))
    if rng.random() < 0.3:  # the shape of the iris
        corner = 2 * np.pi / rng.integers(5, 9)
        away = away * np.cos(np.angle(at) % corner - corner / 2) / np.cos(corner / 2)
    shading = 1 + rng.uniform(-0.3, 0.2) * (1 - (away / radius).clip(0, 1) ** 2)
    shading += rng.uniform(0, 0.15) * (at.real / radius).clip(-1, 1)
    return edge(radius - away, softness) * shading, (radius + 0.7 * softness) * stretch


def fish(rng, at, radius):
    length = radius * rng.uniform(
        1.3 if radius > 4 else 1.55, 2.1
    )  # half of it, and the body is radius² / length high
    x, y = at.real / length, at.imag * length / radius**2
    body = edge((1 - np.hypot(x, y * (1 + 0.25 * x.clip(-1, 1)))) * radius**2 / length, 1)
    tail = edge(np.minimum(1.4 - x, 1.6 * (x - 0.8) - abs(y) / 1.5) * radius, 1)
    return np.maximum(body, tail * rng.random()) * (1 + rng.uniform(-0.5, 0.5) * y.clip(-1, 1))


def bubble(rng, at, radius):
    outline = np.exp(-(((abs(at) - radius) / max(0.6, 0.18 * radius)) ** 2))
    return outline * (1 + rng.uniform(0, 0.8) * np.cos(np.angle(at)))


class Canvas:
    def __init__(self, rng, photo, water):
        self.rng, self.pixels = rng, photo.astype(np.float32) / 255
        self.water = cv2.resize(water, photo.shape[1::-1])
        self.care = np.zeros(self.water.shape, np.float32)  # where look-alikes are drawn
        self.has_halos = rng.random() < 0.3  # dark ones, from the camera's sharpening
        self.specks = []  # each one's place, radius and reach

    def somewhere(self):
        height, width = self.water.shape
        place = self.rng.uniform(0, width - 1) + 1j * self.rng.uniform(0, height - 1)
        return place, self.water[round(place.imag), round(place.real)]

    def around(self, place, radius):
        """The part of the photo there, and its places as seen from it, turned at random."""
        rows, columns = (
            np.arange(max(0, int(at - 3 * radius - 2)), min(side, int(at + 3 * radius + 4)))
            for at, side in zip((place.imag, place.real), self.water.shape, strict=True)
        )
        at = (columns + 1j * rows[:, None] - place) * np.exp(7j * self.rng.random())
        return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], at

    def draw(self, shape, place, radius, colour, opacity, care=3):
        """Something that must stay. Taking it for a speck costs `care` times as much as usual."""
        if not (0 <= place.real < self.water.shape[1] and 0 <= place.imag < len(self.water)):
            return
        part, at = self.around(place, radius)
        cover = (opacity * shape(self.rng, at, radius)).clip(0, 1)
        self.pixels[part] += cover[..., None] * (colour - self.pixels[part])
        self.care[part][cover > 0.3 * min(opacity, 1)] = care

    def backscatter(self, count, largest):
        rng, lamp = self.rng, 1 - self.rng.uniform(0, 0.25, 3)
        fringe = rng.uniform(0, 0.3) * (rng.random() < 0.4)  # a flat port's, in radii
        for _ in range(count):
            (place, _), radius = self.somewhere(), spread(rng, 0.7, spread(rng, 2.5, largest))
            part, at = self.around(place, radius)
            pixels, (cover, reach) = self.pixels[part], speck(rng, at, radius)
            slope = fringe * min(radius, 4) * np.gradient(cover, axis=rng.integers(2))
            cover = np.dstack([cover + slope, cover, cover - slope])
            opacity = spread(rng, 0.04, 1.5) if rng.random() < 0.5 else rng.uniform(0.15, 1)
            opacity *= min(1, 6 / radius)  # out of focus, its light is spread thin
            # The further it is, the more of the water's colour it has.
            ground = pixels.mean((0, 1)) + 0.05
            colour = lamp / lamp.max() * (ground / ground.max()) ** (rng.random() ** 2)
            pixels += (opacity * cover).clip(0, 1) * (colour - pixels).clip(min=0)
            self.specks.append((place, radius, reach + 0.3 + self.has_halos * 1.3))

    def look_alikes(self):
        rng = self.rng
        colour, size = rng.uniform(0.3, 1, 3) ** rng.random(), spread(rng, 2, 8)
        for _ in range(rng.integers(60)):
            place, water = self.somewhere()
            if water > 0.5:
                self.draw(fish, place, size * rng.uniform(0.9, 1.5), colour, spread(rng, 0.15, 1))
        for _ in range(6):
            self.draw(bubble, self.somewhere()[0], spread(rng, 2, 12), 1, spread(rng, 0.15, 0.8))
        for place, water in (self.somewhere() for _ in range(3)):
            if water > 0.3:
                self.limb(place, spread(rng, 1.2, 7), rng.uniform(0.5, 1, 3) ** rng.random())
        for _ in range(4):
            self.laser(self.somewhere()[0], spread(rng, 1.5, 9))
        place, water = self.somewhere()
        if water > 0.3:
            self.breath(place, spread(rng, 1, 4))
        elif rng.random() < 0.6:
            self.spots(place, spread(rng, 1, 6))
        for place, water in (self.somewhere() for _ in range(3)):
            if water < 0.5:
                self.eye(place, spread(rng, 3, 14))

    def limb(self, place, radius, colour):
        """Or a rope or a tentacle, with its bulges."""
        rng, way = self.rng, np.exp(7j * self.rng.random())
        for _ in range(rng.integers(6, 16)):
            size, shade = radius * rng.uniform(0.6, 1.4), colour * rng.uniform(0.75, 1)
            self.draw(_disc, place, size, shade, 0.6, 2)
            place, way = place + radius * way, way * np.exp(1j * rng.normal(0, 0.2))

    def laser(self, place, radius):
        """Where the sensor is full, its middle is white."""
        rng = self.rng
        colour = np.clip(LASERS[rng.integers(2)] + rng.uniform(0, 0.25, 3), 0, 1)
        self.draw(_dot, place, radius, colour, rng.uniform(0.6, 2))
        self.draw(_disc, place, rng.uniform(0.2, 0.6) * radius, 1, min(1, rng.uniform(0, 1.6)))

    def breath(self, place, radius):
        """A diver's small bubbles are as round as specks, but they rise in a crowd."""
        rng, count = self.rng, self.rng.integers(20, 70)
        width, opacity = radius * rng.uniform(2, 7), rng.uniform(0.3, 1)
        height = count * radius**2 * rng.uniform(4, 11) / width
        for _ in range(count):
            way = rng.normal(0, width) + 1j * rng.uniform(-0.5, 0.5) * height
            size = radius * spread(rng, 0.5, 1.8)
            self.draw(_lump, place + way, size, 1, opacity * rng.uniform(0.5, 1.2), IN_A_CROWD)

    def eye(self, place, radius):
        rng = self.rng
        self.draw(_disc, place, radius * rng.uniform(1.2, 1.8), rng.random(3), rng.random())
        self.draw(_disc, place, radius, rng.uniform(0, 0.12), 1)
        way, size = rng.uniform(0, 0.6) * np.exp(7j * rng.random()), rng.uniform(0.12, 0.3)
        self.draw(_lump, place + radius * way, max(0.7, size * radius), 1, rng.uniform(0.2, 1), 1.5)

    def spots(self, middle, radius):
        """As on a whale shark or a ray."""
        rng, opacity = self.rng, self.rng.uniform(0.2, 1)
        step = radius * rng.uniform(3.5, 6.5) * np.exp(7j * rng.random())
        for row, column in np.ndindex(5, 6):
            way = column + (0.5 + 0.87j) * row + rng.normal(0, 0.12, 2) @ [1, 1j]
            self.draw(_disc, middle + step * way, radius * rng.uniform(0.8, 1.2), 0.95, opacity, 1)

    def photographed(self):
        """With a camera's sharpening, noise and compression."""
        rng, pixels = self.rng, 255 * self.pixels
        noise = rng.standard_normal(pixels.shape[:2], np.float32) * spread(rng, 0.3, 6)
        pixels += cv2.GaussianBlur(noise, (5, 5), rng.uniform(0.2, 0.8))[..., None]
        if rng.random() < 0.3:  # blotches, as in shadows that were lifted
            blotches = cv2.GaussianBlur(rng.standard_normal(pixels.shape, np.float32), (7, 7), 1.2)
            pixels += spread(rng, 2, 20) * blotches
        if self.has_halos:
            blurred = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.8, 1.4))
            pixels += rng.uniform(0.4, 1.6) * (pixels - blurred)
        pixels = pixels.round().clip(0, 255).astype(np.uint8)
        if rng.random() < 0.3:
            return pixels
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))]
        file = cv2.imencode(".jpg", pixels[..., ::-1], quality)[1]
        return cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)


def _dot(_, at, radius):
    return np.exp(-0.7 * abs(at / radius) ** 2)


def _disc(_, at, radius):
    return edge(radius - abs(at), 1.5)


def _lump(rng, at, radius):
    return speck(rng, at, radius)[0]
