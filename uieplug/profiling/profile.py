"""One method at one size."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import cv2
import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.files import write_atomically
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.pixels import Pixels
from uieplug.pipeline import Enhancer
from uieplug.profiling.cost import cost, parts_of
from uieplug.profiling.machine import machine
from uieplug.profiling.meters import FLOPS_A_MAC, clock, extra_memory, time_runs

BREAKDOWN_RUNS = 3
BYTES_A_PARAMETER = 4

T = TypeVar("T")


def profile(
    enhancer: Enhancer, width: int, height: int, runs: int | None = None, *, breakdown: bool = True
) -> dict[str, Any]:
    picture, device = murky_picture(width, height), enhancer.device
    times = time_runs(lambda: enhancer(picture), device, runs)
    seen = enhancer.preview(picture).planes
    parameters, macs = cost(enhancer.network, seen)
    held = picture.nbytes + BYTES_A_PARAMETER * (parameters or 0)
    memory = held + extra_memory(lambda: enhancer(picture), device)
    return {
        **enhancer.describe(),
        "size": f"{width}x{height}",
        "network_size": f"{seen.shape[2]}x{seen.shape[1]}",
        "device": device,
        "backend": enhancer.backend,
        "parameters": parameters,
        "macs": macs,
        "flops": macs and FLOPS_A_MAC * macs,
        "latency_ms": {
            "median": median(times),
            "p95": float(np.quantile(times, 0.95)),
            "runs": len(times),
        },
        "frames_per_second": 1000 / median(times),
        "peak_memory_mb": memory / 2**20,
        "modules": _modules(enhancer, seen) if breakdown else [],
        "stages_ms": _stages(enhancer, picture) if breakdown else {},
        **machine(device),
    }


def murky_picture(width: int, height: int) -> Pixels:
    """Shapes at several scales, with grain, so that a JPEG of it takes as long as a photo's."""
    rng, picture = np.random.default_rng(0), np.full((height, width, 3), (40, 120, 130), np.uint8)
    for cell, depth in ((128, 60), (16, 30), (3, 14), (1, 5)):
        noise = rng.integers(0, depth, (height // cell + 1, width // cell + 1, 3), np.uint8)
        picture += cv2.resize(noise, (width, height)).astype(np.uint8)
    return picture


def _modules(enhancer: Enhancer, seen: Floats) -> list[dict[str, Any]]:
    with enhancer.running():
        runs = [parts_of(enhancer.network, seen) for _ in range(BREAKDOWN_RUNS)]
    return [
        asdict(alike[0]) | {"ms": median(part.ms for part in alike)}
        for alike in zip(*runs, strict=True)
    ]


def _stages(enhancer: Enhancer, picture: Pixels) -> dict[str, float]:
    """From one JPEG file to another."""
    times: dict[str, list[float]] = {}
    device = enhancer.device

    def timed(stage: str, work: Callable[..., T], *arguments: Any) -> T:
        start = clock(device)
        result = work(*arguments)
        times.setdefault(stage, []).append(clock(device) - start)
        return result

    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.jpg"), Path(folder, "out.jpg")
        source.write_bytes(encode_photo(Photo(picture, subsampling="420"), ".jpg"))
        for _ in range(BREAKDOWN_RUNS):
            pixels = timed("decode", read_photo, source).pixels
            preview = timed("preview", enhancer.preview, pixels)
            correction = timed("network", enhancer.estimate_from, preview)
            if preview.planes.shape[1:] != pixels.shape[:2]:
                timed("fit", attrgetter("grid"), correction)
            result = timed("apply", enhancer.edited(correction).apply_to_samples, pixels)
            data = timed("encode", _encode, result)
            timed("write", write_atomically, target, data)
    return {stage: median(values) for stage, values in times.items()}


def _encode(pixels: Pixels) -> bytes:
    return bytes(encode_photo(Photo(pixels, subsampling="420"), ".jpg"))
