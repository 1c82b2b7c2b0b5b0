"""Files that lie beside a picture, or that are no picture."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.media.photo.test_dng import DIM, gpr
from tests.media.photo.test_raw import dng
from tests.support import cli, save

pytestmark = pytest.mark.usefixtures("here")


def test_a_wildcard_takes_side_files_for_what_they_are():
    save(Path("P1.JPG"))
    for name in ("P1.xmp", "P1.jgw", "P1.JPG.aux.xml", "P1.JPG.pp3", "P1.THM", "P2.xmp"):
        Path(name).write_text("text")
    named = sorted(Path().glob("P1.*"))
    said = cli("enhance", *named, "-o", "out").output
    assert "1 written, 3 side files" in said and "not copied: P1.JPG.pp3" in said
    cli("enhance", *named, "-o", "better.jpg")
    assert Path("better.jpg").is_file() and Path("better.xmp").is_file()
    assert "P2.xmp: .xmp is not" in cli("enhance", "P1.JPG", "P2.xmp", "-o", "out", status=1).output


def test_a_gpr_beside_its_jpeg_does_not_fail_the_run(monkeypatch):
    monkeypatch.setenv("PATH", "")
    save(Path("in/GOPR0001.JPG")), gpr("in/GOPR0001.GPR")
    for inputs in (["in"], sorted(Path("in").iterdir())):
        said = cli("enhance", *inputs, "-o", "out").output
        assert "gpr_tools" in said and "GOPR0001.GPR" in said
    gpr("in/GOPR0002.GPR")
    assert "GOPR0002.GPR: GoPro's GPR needs" in cli("enhance", "in", "-o", "out", status=1).output


def test_ros_recordings_are_named_but_a_sonar_grid_is_not():
    save(Path("in/a.png"))
    Path("in/ros1.bag").write_bytes(b"#ROSBAG V2.0\n" + bytes(99))
    Path("in/ros2.mcap").write_bytes(b"\x89MCAP0\r\n" + bytes(99))
    Path("in/sonar.bag").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99))
    with closing(sqlite3.connect("in/ros2.db3")) as database:
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT)")
    said = cli("enhance", "in", "-o", "out", status=1).output
    assert said.count("ROS bag or MCAP") == 3 and "sonar" not in said
    assert "ROS bag or MCAP" in cli("enhance", "in/ros1.bag", "-o", "out", status=1).output


def test_a_raw_with_a_band_of_zeros_is_named_each_time_and_flagged():
    Path("in").mkdir()
    data = dng(Path("in/a.dng"), DIM).read_bytes()
    Path("in/a.dng").write_bytes(data[: -2 * 192 * 32].ljust(len(data), b"\0"))
    for _ in range(2):
        said = cli("enhance", "in", "-o", "out").output
        assert "a.dng: it is damaged: 25% of it is zeros" in said and "1 flagged" in said
    assert "damaged" in cli("review", "out", "--csv", "-").output
