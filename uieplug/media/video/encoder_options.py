"""What `--crf` and `--encoder-speed` mean to each family of FFmpeg's encoders.

They share no scale of quality, so a CRF gives only roughly the same picture on another.
"""

from uieplug.media.video.settings import SPEEDS

Options = dict[str, object]

FRAMES_A_GROUP = 250  # as x264 has it; FFmpeg's own default of 12 wastes bits
BITS_A_PIXEL = 0.25  # at a CRF of 18, for an encoder that knows only a bit rate
LAMBDA_A_STEP = 118  # FF_QP2LAMBDA: the unit of `global_quality` under the flag `qscale`
QUANTISED = "mjpeg", "mpeg1video", "mpeg2video", "mpeg4"


def options_for(name: str, crf: int, speed: str, pixels_a_second: float, bits: int) -> Options:
    effort, coarseness = SPEEDS.index(speed), 2 ** ((crf - 18) / 6)  # six steps halve the bits
    step, group = max(1, crf), {"g": FRAMES_A_GROUP}  # to most, 0 means that none was given
    match family_of(name):
        case "libx264" | "libx264rgb":
            return {"crf": crf, "preset": speed}
        case "libx265":
            # Its `info` would put the number of threads among the parameter sets.
            return {"crf": crf, "preset": speed, "x265-params": "log-level=none:info=0"}
        case "videotoolbox":  # its quality runs from 1 up to 100
            quality = round(100 - 1.75 * crf)
            return {"flags": "+qscale", "global_quality": quality * LAMBDA_A_STEP, **group}
        case "nvenc":
            return {"rc": "vbr", "cq": step, "b": 0, "preset": f"p{effort + 1}", **group}
        case "qsv":
            preset = SPEEDS[max(effort, SPEEDS.index("veryfast"))]
            return {"global_quality": step, "preset": preset, **group}
        case "amf":
            step *= 5 if name == "av1_amf" else 1  # AV1's steps run to 255
            steps = {"qp_i": step, "qp_p": step} | ({} if name == "hevc_amf" else {"qp_b": step})
            preset = ("speed", "balanced", "quality")[(effort + 1) // 3]
            return {"rc": "cqp", "quality": preset, **steps, **group}
        case "libsvtav1":
            return {"crf": round(step * 63 / 51), "preset": 11 - effort, **group}
        case "libvpx-vp9":
            return {"crf": round(crf * 63 / 51), "b": 0, "cpu-used": 6 - effort, **group}
        case "dnxhd":  # only as DNxHR does it take any size
            return {"profile": "dnxhr_hqx" if bits > 8 else "dnxhr_hq"}
        case family if family in QUANTISED:
            return dict.fromkeys(("qmin", "qmax"), min(31, max(1, round(2 * coarseness))))
    return {"b": round(BITS_A_PIXEL * pixels_a_second / coarseness)}


def live_options_for(name: str) -> Options:
    """No frame is held back, and one that is marked as a keyframe lets a viewer begin."""
    by_family: dict[str, Options] = {
        "libx264": {"tune": "zerolatency", "forced-idr": 1},
        "libx265": {"tune": "zerolatency", "forced-idr": 1},
        "videotoolbox": {"realtime": 1},
        "nvenc": {"tune": "ull", "zerolatency": 1, "delay": 0, "forced-idr": 1},
        "qsv": {"async_depth": 1, "forced_idr": 1},
        "amf": {"usage": "ultralowlatency", "async_depth": 1, "forced_idr": 1},
        "libsvtav1": {"svtav1-params": "pred-struct=1"},
        "libvpx-vp9": {"deadline": "realtime", "lag-in-frames": 0},
    }
    return {"bf": 0} | by_family.get(family_of(name), {})


def family_of(name: str) -> str:
    """A hardware encoder is named CODEC_FAMILY."""
    return name.rpartition("_")[2]
