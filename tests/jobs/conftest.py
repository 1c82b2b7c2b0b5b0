import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uieplug.jobs.destination.RECORDS", tmp_path / ".records")
    return tmp_path
