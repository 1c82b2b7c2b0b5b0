import pytest

from uieplug.survey import previews


@pytest.fixture
def reads(monkeypatch):
    """The photos that are decoded in order to fit the survey."""
    paths, read = [], previews.read_photo
    monkeypatch.setattr(previews, "read_photo", lambda *args: paths.append(args[0]) or read(*args))
    return paths
