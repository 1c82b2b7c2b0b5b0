"""A Display P3 profile, from the colorants and the curve that its specification gives."""

import io
import struct

import numpy as np
from PIL import Image, ImageCms

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
P3_COLORANTS = {
    b"rXYZ": (0.51512, 0.24120, -0.00105),
    b"gXYZ": (0.29198, 0.69225, 0.04189),
    b"bXYZ": (0.15710, 0.06657, 0.78407),
}


def display_p3():
    profile = bytearray(SRGB)
    for name, at, _ in struct.iter_unpack(
        ">4sII", SRGB[132 : 132 + 12 * int.from_bytes(SRGB[128:132])]
    ):
        if name in P3_COLORANTS:
            struct.pack_into(
                ">3i", profile, at + 8, *(round(v * 65536) for v in P3_COLORANTS[name])
            )
    return bytes(profile)


def converted(pixels, source, target):
    """By LittleCMS, which shares no code with ours."""
    return np.array(
        ImageCms.profileToProfile(Image.fromarray(pixels), io.BytesIO(source), io.BytesIO(target))
    )
