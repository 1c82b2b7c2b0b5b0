import json
import pickle
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from tests.jobs.support import enhance, save_clip
from tests.support import delta_e, files_in, pixels_of, save, scene
from uieplug import Grade
from uieplug.errors import UsageError
from uieplug.jobs.run import Job, run
from uieplug.jobs.settings import Settings
from uieplug.media.subtitles import retimed_subtitles
from uieplug.outputs.events import Failed, Finished
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit, MethodChoice

pytestmark = pytest.mark.usefixtures("here")

SRT = "1\n00:00:00,000 --> 00:00:00,200\n3 m\n\n2\n00:00:00,200 --> 00:00:01,000\n4 m\n\n"


def frames_of(path):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def records(out):
    lines = Path(out, ".uieplug/manifest.jsonl").read_text().splitlines()
    return {entry["result"]: entry["made_with"] for entry in map(json.loads, lines)}


def test_max_size_shrinks_photos_and_clips_and_enlarges_nothing():
    save(Path("in/tall.png"), scene(64, 96))
    save(Path("in/small.png"), scene(30, 20))
    save_clip(Path("in/clip.mp4"))
    enhance("in", "--max-size", 48)
    assert pixels_of("enhanced/tall.png").shape == (48, 32, 3)
    assert pixels_of("enhanced/small.png").shape == (20, 30, 3)
    assert frames_of("enhanced/clip.mp4")[0].shape == (32, 48, 3)
    enhance("in/tall.png", "-o", "whole.png")
    whole = np.array(Image.open("whole.png").reduce(2))
    assert delta_e(pixels_of("enhanced/tall.png"), whole) < 3


def test_a_smaller_photo_lies_on_the_same_ground():
    save(Path("in/a.png"))
    Path("in/a.pgw").write_text("1\n0\n0\n-1\n100.5\n199.5\n")
    Path("in/a.rpb").write_text("lineOffset = 32;")
    enhance("in")
    said = enhance("in", "--max-size", 48, "--overwrite")
    assert Path("enhanced/a.pgw").read_text().split() == ["2", "0", "0", "-2", "101", "199"]
    assert "a.rpb" in said and files_in(Path("enhanced")) == ["a.pgw", "a.png"]
    assert enhance("in", "--max-size", 48) == "enhanced: 1 finished before\n"


def test_quality_sets_the_size_of_photos_and_clips_and_crf_outranks_it():
    save(Path("in/a.jpg"), quality=95)
    save_clip(Path("in/b.mp4"))
    enhance("in", "-o", "usual")
    enhance("in", "-o", "low", "--quality", 30)
    enhance("in", "-o", "both", "--quality", 30, "--crf", 18)
    for name in ("a.jpg", "b.mp4"):
        assert Path("low", name).stat().st_size < 0.8 * Path("usual", name).stat().st_size
    assert Path("both/b.mp4").read_bytes() == Path("usual/b.mp4").read_bytes()


@pytest.mark.parametrize(
    ("option", "value"),
    [("warmth", 0.3), ("water-blue", -1), ("denoise", 1), ("max-size", 50), ("quality", 70)],
)
def test_each_option_counts_for_resuming(option, value):
    save(Path("in/a.jpg"))
    enhance("in")
    said = enhance("in", f"--{option}", value, status=1)
    assert f"{option.replace('-', '_')} was not set" in said
    assert "1 written" in enhance("in", f"--{option}", value, "--overwrite")
    assert "1 finished before" in enhance("in", f"--{option}", value)
    assert "is now not set" in enhance("in", status=1)


def test_options_at_their_defaults_leave_no_trace():
    save(Path("in/a.jpg"))
    save_clip(Path("in/b.mp4"))
    enhance("in")
    said = enhance("in", "--exposure", 0, "--tint", "-0", "--denoise", 0, "--start", 0)
    assert "2 finished before" in said
    assert set(records("enhanced")["a.jpg"]) - {"revision"} == {
        *("method", "preset", "options", "weights", "working_size", "strength", "strip_metadata")
    }


def test_a_sample_is_spread_and_is_what_the_whole_run_makes():
    for index in range(9):
        save(Path(f"in/{index}.png"), scene(40 + 8 * index, 32))
    enhance("in", "--sample", 3, "--consistent", "--compare")
    assert files_in(Path("enhanced"))[::2] == ["1.png", "4.png", "7.png"]
    assert "6 written, 3 finished before" in enhance("in", "--consistent")
    assert "9 written" in enhance("in", "-o", "whole", "--consistent", "--sample", 50)
    assert Path("whole/4.png").read_bytes() == Path("enhanced/4.png").read_bytes()


def test_a_clips_sample_gives_way_to_the_whole_and_never_the_reverse():
    save_clip(Path("in/a.mp4"), frames=125)
    Path("in/a.srt").write_text(SRT)
    words = "in", "--method", "identity", "--encoder-speed", "ultrafast"
    enhance(*words, "--sample", 1)
    assert len(frames_of("enhanced/a.mp4")) == 100
    assert Path("enhanced/a.srt").read_text() == "2\n00:00:00,000 --> 00:00:00,500\n4 m\n\n"
    assert "1 written" in enhance(*words)
    assert "1 finished before" in enhance(*words, "--sample", 1, "--overwrite")
    assert len(frames_of("enhanced/a.mp4")) == 125
    assert Path("enhanced/a.srt").read_text() == SRT


def test_an_edited_sample_is_left_alone():
    save_clip(Path("in/a.mp4"))
    enhance("in", "--sample", 1)
    Path("enhanced/a.mp4").write_bytes(b"my own cut")
    assert "has been changed" in enhance("in", status=1)


def test_a_clip_is_trimmed_and_compared():
    save_clip(Path("in/a.mp4"), frames=15)
    enhance("in", "--start", 0.2, "--end", 0.4, "--compare")
    result, both = frames_of("enhanced/a.mp4"), frames_of("enhanced/a.mp4.compare.mp4")
    assert len(result) == len(both) == 5
    assert delta_e(both[0][:, :96], scene()) < 4 and delta_e(both[0][:, 96:], result[0]) < 4
    assert "2 finished before" in enhance("in", "--start", 0.2, "--end", 0.4, "--compare")


@pytest.mark.parametrize(
    "words",
    ["--start 2 --end 1", "--start nan", "--max-size 0", "--quality 101", "--sample 0"],
)
def test_a_wrong_call_writes_nothing(words):
    save(Path("in/a.jpg"))
    assert words.split()[0] in enhance("in", *words.split(), status=2)
    assert not Path("enhanced").exists()


def test_a_trim_with_no_clip_is_mentioned():
    assert "for clips" in enhance(save(Path("a.png")), "--start", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "a.SRT",
            "1\n00:00:01,000 --> 00:00:02,000\nx\n\n2\n00:01:02,500 --> 01:00:00,000\n9 °C\n2 m",
            "2\n00:00:02,500 --> 00:00:40,000\n9 °C\n2 m",
        ),
        (
            "a.vtt",
            "WEBVTT\n\n00:59.000 --> 01:01.250 line:0\n9 °C\n\n02:00.000 --> 02:01.000\nx\n",
            "WEBVTT\n\n00:00.000 --> 00:01.250 line:0\n9 °C\n\n",
        ),
        (
            "a.ass",
            "[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,x\nDialogue: 0,0:01:01.10,0:01:02.00,°\n",
            "[Events]\nDialogue: 0,0:00:01.10,0:00:02.00,°\n",
        ),
    ],
)
def test_subtitles_follow_a_trim(name, before, after, encoding, line_end):
    before, after = (text.replace("\n", line_end).encode(encoding) for text in (before, after))
    assert retimed_subtitles(name, before, 60, 100) == after
    assert retimed_subtitles(name, b"no cues", 60, 100) is None


def job_with(own, **more):
    listed = list_tasks([Path("in")], Path("out"), None, False)
    own = {str(Path(source)): settings for source, settings in own.items()}
    return Job(listed, Settings(Edit(MethodChoice("balance"))), own_settings=own, **more)


def test_files_with_their_own_settings_get_what_the_command_gives():
    for name in "abc":
        save(Path(f"in/{name}.jpg"))
    save_clip(Path("in/d.mp4"), frames=10)
    graded = Edit(MethodChoice("balance"), strength=0.5, grade=Grade(warmth=0.4), denoise=0.5)
    own = {
        "in/b.jpg": Settings(graded).for_sharing(max_size=60, quality=80),
        "in/c.jpg": Settings(Edit(MethodChoice("identity"), grade=Grade(exposure=1))),
        "in/d.mp4": Settings(replace(graded, start=0.2)).for_sharing(quality=80),
    }
    list(run(pickle.loads(pickle.dumps(job_with(own)))))
    words = "--strength", 0.5, "--warmth", 0.4, "--denoise", 0.5, "--quality", 80
    enhance("in/a.jpg")
    enhance("in/b.jpg", *words, "--max-size", 60)
    enhance("in/c.jpg", "--method", "identity", "--exposure", 1)
    enhance("in/d.mp4", *words, "--start", 0.2)
    assert records("out") == records("enhanced")
    made = [{n: Path(out, n).read_bytes() for n in records(out)} for out in ("out", "enhanced")]
    assert made[0] == made[1] and len(set(made[0].values())) == 4


def test_renewing_replaces_only_an_inputs_own_untouched_result():
    for name in "abcd":
        save(Path(f"in/{name}.png"))
    list(run(job_with({})))
    Path("out/c.png").write_bytes(b"retouched")
    save(Path("in/d.png"), scene(50, 50))
    warm = Settings(Edit(MethodChoice("balance"), grade=Grade(warmth=1)))
    job = job_with({f"in/{name}.png": warm for name in "bcd"})
    assert sum(isinstance(event, Failed) for event in run(job)) == 3
    news = list(run(replace(job, renew=lambda then, now: True)))
    assert {Path(e.source).as_posix(): e.is_new for e in news if isinstance(e, Finished)} == {
        "in/a.png": False,
        "in/b.png": True,
    }
    assert Path("out/c.png").read_bytes() == b"retouched"
    assert pixels_of("out/d.png").shape == (64, 96, 3)


def test_one_file_cannot_keep_its_metadata_in_a_stripped_job():
    save(Path("in/a.png"))
    job = job_with({"in/a.png": Settings(Edit(MethodChoice("balance")))})
    with pytest.raises(UsageError, match="all of a job's files"):
        replace(job, settings=replace(job.settings, strip_metadata=True))


@pytest.mark.parametrize("name", ["a.json", "a.cube"])
def test_a_correction_can_be_saved_again_but_not_over_another(name):
    words = "--consistent", "--save-correction", name
    for _ in range(2):
        enhance(save(Path("a.png")), *words)
    saved = Path(name).read_bytes()
    other = save(Path("b.png"), scene(water="3"))
    assert "exists already" in enhance(other, "-o", "other", *words, status=1)
    assert Path(name).read_bytes() == saved
