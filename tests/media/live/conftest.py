from tests.media.video.conftest import ffmpeg  # noqa: F401
