import json

import pytest

from tests.support import run


@pytest.fixture
def exiftool(program):
    def tags(path):
        found = json.loads(run(program("exiftool"), "-j", "-G1", "-n", "-a", "-u", path).stdout)[0]
        assert "ExifTool:Error" not in found
        return found

    tags.write = lambda path, *words: run(
        program("exiftool"), "-overwrite_original", "-n", *words, path
    )
    return tags
