"""What FFmpeg calls a camera that is plugged into this computer."""

import errno
import sys
from contextlib import suppress

import av

CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}


def camera(name: str) -> tuple[str, str]:
    """Its name and format for `av.open`, from the user's name or number for it."""
    if name.isdecimal() and sys.platform == "linux":
        name = f"/dev/video{name}"
    elif name.isdecimal() and sys.platform == "win32":
        devices = []
        with suppress(av.FFmpegError, OSError):  # which is what it says of none
            devices = av.enumerate_input_devices("dshow")
        name = direct_show_name(int(name), devices)
    return name, CAMERA_FORMATS[sys.platform]


def direct_show_name(number: int, devices: "list[av.DeviceInfo]") -> str:
    """DirectShow has no numbers, and lists microphones too."""
    cameras = [device for device in devices if "video" in device.media_types]
    if number >= len(cameras):
        listed = ", ".join(f"{at} is {each.description}" for at, each in enumerate(cameras))
        raise OSError(errno.ENODEV, f"there is no such camera; {listed or 'none is plugged in'}")
    return f"video={cameras[number].name}"
