"""Does enhancement help a vehicle find its way?  python -m benchmarks.trajectory DATA

COLMAP reconstructs the camera's path through each clip, with fixed intrinsics, and then again
behind simulated murk, raw and enhanced. Each path is compared with the one in clear water.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import pycolmap

import uieplug
from uieplug.data.jerlov import WATER_TYPES
from uieplug.data.water import Water, linear, record
from uieplug.evaluation.sequences import aligned_error
from uieplug.media.pixels import resize

# From one frame that is used to the next. The green dive shows its seabed only for five seconds.
STEPS = {"reef-720p.mp4": 11, "green-dive-720p.mp4": 5}
METHODS = "raw", "CLAHE", "balance", "mcfr", "utr"
METRES, SEEDS, FRAMES = (0, 4, 8, 12), 3, 25
SIZE, FOCAL_LENGTH, FRAMES_MATCHED = (427, 240), 0.8, 3  # in widths; neither clip states its lens
SIFT = {"max_num_features": 500, "first_octave": 0}
# The path that stands for the truth gets more to go by.
CLEAR_SIZE, CLEAR_SIFT = (854, 480), SIFT | {"max_num_features": 1500, "peak_threshold": 0.002}
WATER, VEIL = np.float32(WATER_TYPES["3"]), np.float32([0.03, 0.22, 0.2])


class Reconstruction(NamedTuple):
    centres: dict[int, np.ndarray]
    """The camera's, by the number of each frame that was registered."""
    points: int


def read_frames(path, count, step):
    """Each with its time."""
    frames = []
    with av.open(str(path)) as file:
        for number, frame in zip(range((count - 1) * step + 1), file.decode(video=0), strict=False):
            if number % step == 0:
                frames.append((frame.time, resize(frame.to_ndarray(format="rgb24"), *CLEAR_SIZE)))
    return frames


def in_murk(frames, metres, seed):
    """Behind so much more coastal water, and recorded anew, with noise and JPEG's loss."""
    water, rng = Water(WATER, 0, metres, metres, VEIL), np.random.default_rng(seed)
    return [(at, record(water.veil(linear(rgb), np.zeros((1, 1), "f")), rng)) for at, rgb in frames]


def clahe(picture):
    lab = cv2.cvtColor(picture, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2, (8, 8)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def enhanced(frames, method):
    """As a live stream is."""
    if plain := {"raw": np.asarray, "CLAHE": clahe}.get(method):
        return [plain(rgb) for _, rgb in frames]
    with uieplug.LiveEnhancer(method, in_background=False) as enhance:
        return [enhance(rgb, at) for at, rgb in frames]


def reconstruct(pictures, seed, sift=SIFT):
    """The largest model that COLMAP finds. On one thread, a seed always gives the same."""
    pycolmap.logging.minloglevel = pycolmap.logging.FATAL
    pycolmap.set_random_seed(seed)
    height, width, _ = pictures[0].shape
    camera = {
        "camera_model": "SIMPLE_PINHOLE",
        "camera_params": f"{FOCAL_LENGTH * width},{width / 2},{height / 2}",
    }
    with tempfile.TemporaryDirectory() as folder:
        images, database = Path(folder, "images"), Path(folder, "database.db")
        images.mkdir()
        for number, picture in enumerate(pictures):
            cv2.imwrite(str(images / f"{number:04}.bmp"), picture[..., ::-1])
        pycolmap.extract_features(
            database,
            images,
            camera_mode=pycolmap.CameraMode.SINGLE,
            reader_options=camera,
            extraction_options={"num_threads": 1, "sift": sift},
            device=pycolmap.Device.cpu,
        )
        pycolmap.match_sequential(
            database,
            matching_options={"num_threads": 1, "sift": {"cpu_brute_force_matcher": True}},
            pairing_options={"overlap": FRAMES_MATCHED},
            verification_options={"ransac": {"random_seed": seed}},
            device=pycolmap.Device.cpu,
        )
        models = pycolmap.incremental_mapping(database, images, folder, _mapping(seed))
    best = max(models.values(), key=lambda model: model.num_reg_images(), default=None)
    if best is None:
        return Reconstruction({}, 0)
    posed = (image for image in best.images.values() if image.has_pose)
    centres = {int(Path(image.name).stem): image.projection_center() for image in posed}
    return Reconstruction(centres, best.num_points3D())


def _mapping(seed):
    """COLMAP's defaults wait for wide baselines, which a swimming camera does not give."""
    return {
        "num_threads": 1,
        "random_seed": seed,
        "min_model_size": 3,
        "init_num_trials": 10,
        "extract_colors": False,
        "ba_refine_focal_length": False,
        "ba_refine_extra_params": False,
        "ba_global_frames_ratio": 2,
        "ba_global_points_ratio": 2,
        "ba_global_max_refinements": 2,
        "ba_local_max_refinements": 1,
        "ba_local_max_num_iterations": 10,
        "ba_global_max_num_iterations": 25,
        "mapper": {
            "init_min_tri_angle": 2,
            "init_min_num_inliers": 30,
            "init_max_forward_motion": 1,
            "abs_pose_min_num_inliers": 15,
            "filter_min_tri_angle": 0.5,
        },
        "triangulation": {"min_angle": 0.5},
    }


def trajectory_error(found, truth):
    """In percent of the true path's length."""
    if (error := aligned_error(found, truth)) is None:
        return None
    shared = [truth[number] for number in sorted(found.keys() & truth.keys())]
    return 100 * error / float(np.linalg.norm(np.diff(shared, axis=0), axis=1).sum())


def _summary(values, digits=0):
    """The median, and the range."""
    if not values:
        return "–"
    low, middle, high = (f"{f(values):.{digits}f}" for f in (min, statistics.median, max))
    return middle if low == high else f"{middle} ({low}–{high})"


def compare(frames, depths, methods, seeds):
    """The lines of a Markdown table."""
    clear = reconstruct([rgb for _, rgb in frames], seeds, CLEAR_SIFT)  # a seed of its own
    frames = [(at, resize(rgb, *SIZE)) for at, rgb in frames]
    yield f"As filmed: {len(clear.centres)} of {len(frames)} frames, {clear.points} points\n"
    yield "| Murk, m | Method | Frames | Points | Error, % of the path | Runs with a path |"
    yield "| --- " * 6 + "|"
    for metres in depths:
        murky = [in_murk(frames, metres, seed) for seed in range(seeds)]
        for method in methods:
            runs = [reconstruct(enhanced(each, method), seed) for seed, each in enumerate(murky)]
            errors = [trajectory_error(run.centres, clear.centres) for run in runs]
            errors = [error for error in errors if error is not None]
            cells = (
                _summary([len(run.centres) for run in runs]),
                _summary([run.points for run in runs]),
                _summary(errors, 2),
                f"{len(errors)} of {seeds}",
            )
            yield f"| {metres:g} | {method} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--metres", nargs="+", type=float, default=METRES)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--frames", type=int, default=FRAMES)
    given = parser.parse_args()
    for clip in given.clips:
        print(f"\n{clip}", flush=True)
        clip_frames = read_frames(given.data / "video" / clip, given.frames, STEPS[clip])
        for line in compare(clip_frames, given.metres, given.methods, given.seeds):
            print(line, flush=True)
    print(f"\n{time.process_time():.0f} s of CPU time")
