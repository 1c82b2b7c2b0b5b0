"""Marks for a 960×720 picture, drawn by other means than those that the networks train on.

Each gives the marked picture, and the part of it in which the unmarked one lies.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WHOLE = np.s_[:, :]


def letterbox(picture):
    return np.pad(picture, ((90, 90), (0, 0), (0, 0))), np.s_[90:-90]


def white_frame(picture):
    return np.pad(picture, ((18, 18), (18, 18), (0, 0)), constant_values=255), np.s_[18:-18, 18:-18]


def coloured_date(picture):
    image, font = Image.fromarray(picture), ImageFont.load_default(40)
    ImageDraw.Draw(image).text((650, 650), "'19 8 24 14:07", (255, 150, 20), font)
    return np.asarray(image), WHOLE


def dark_panel(picture):
    image, font = Image.fromarray(picture), ImageFont.load_default(20)
    draw = ImageDraw.Draw(image, "RGBA")
    draw.rectangle((0, 0, 340, 92), (8, 8, 12, 235))
    draw.text((12, 8), "DPT 31.2 m   HDG 087\nALT 1.4 m   TRN +2\n03-Jun 09:41:26", "white", font)
    return np.asarray(image), WHOLE


MARKS = {
    "Letterbox": letterbox,
    "White frame": white_frame,
    "Coloured date": coloured_date,
    "Dark panel": dark_panel,
}
