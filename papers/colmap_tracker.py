"""COLMAP as the tracker for UTR's Table 5. It needs `pip install pycolmap`."""

import tempfile
from pathlib import Path

import pycolmap

# COLMAP's defaults wait for wide baselines, which a slow vehicle does not give.
MAPPING = {
    "random_seed": 0,
    "min_model_size": 4,
    "extract_colors": False,
    "mapper": {"init_min_tri_angle": 2, "init_max_forward_motion": 1},
}


def track(frames, sequence):
    """The camera's positions in the largest model. COLMAP estimates the lens itself."""
    pycolmap.logging.minloglevel = pycolmap.logging.FATAL
    numbers = {path.name: number for number, path in frames.items()}
    images = next(iter(frames.values())).parent
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "database.db")
        pycolmap.extract_features(database, images, camera_mode=pycolmap.CameraMode.SINGLE)
        pycolmap.match_sequential(database)
        models = pycolmap.incremental_mapping(database, images, folder, MAPPING)
    best = max(models.values(), key=lambda model: model.num_reg_images(), default=None)
    posed = [image for image in best.images.values() if image.has_pose] if best else []
    return {numbers[image.name]: image.projection_center() for image in posed}
