import os
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from uieplug.cli import grade, options
from uieplug.cli.help import Grouped
from uieplug.cli.shell import QuickExit, printable, say
from uieplug.cli.terminal.bars import Bars, progress_bar
from uieplug.media.photo.suffixes import BAYER_PATTERNS, WRITERS
from uieplug.media.video.settings import CODECS, SPEEDS, VideoSettings
from uieplug.output_file import STANDARD_OUTPUT, OutputFile
from uieplug.outputs import events
from uieplug.outputs.tasks import TaskList, list_tasks

REMEDIES = {
    events.Remedy.REPLACE: "another -o keeps both, and --overwrite replaces it",
    events.Remedy.RENEW: "another -o keeps both, and --overwrite replaces it",
    events.Remedy.SEPARATE: "give this one a folder of its own with -o",
    events.Remedy.REMOVE: "--overwrite removes it",
}


@click.command(
    cls=Grouped,
    headings={
        "--out": "Results",
        "--exposure": "Your own adjustments (the Grade, finishing and cropping)",
        "--max-size": "Sharing",
        "--start": "Clips",
        "--consistent": "Keeping pictures alike",
        "--method": "The method",
        "--backend": "Running",
    },
)
@click.argument(
    "inputs",
    nargs=-1,
    required=True,
    type=click.Path(readable=False),
    metavar="INPUT...",
)
@click.option(
    "-o",
    "--out",
    default="enhanced",
    show_default=True,
    metavar="OUT",
    help="The output folder or, for one input file, the result's name.",
)
@click.option(
    "--format", "suffix", metavar="SUFFIX", help="Such as png or mp4.  [default: the input's]"
)
@click.option(
    "--bayer",
    type=click.Choice(BAYER_PATTERNS, case_sensitive=False),
    metavar="RGGB|BGGR|GRBG|GBRG",
    help="Develop grey pictures as a machine-vision camera's mosaics of this pattern.",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace files that are in the way, but never an input."
)
@click.option(
    "--compare", is_flag=True, help="Also write a before-and-after of each photo and clip."
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Try only N files, spread over the run, and a few seconds of each clip.",
)
@grade.options
@click.option(
    "--max-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="Shrink photos and clips to at most N pixels on the longer side.",
)
@click.option(
    "--quality",
    type=click.IntRange(1, 100),
    help="The quality of lossy photos and of clips.  [default: about the input's]",
)
@click.option(
    "--strip-metadata",
    is_flag=True,
    help="Leave out the place, the date and all else that is not needed to show the picture.",
)
@click.option("--start", type=options.seconds, help="Begin each clip here, as in 95 or 1:35.")
@click.option("--end", type=options.seconds, help="End each clip here.")
@click.option(
    "--every",
    type=options.seconds,
    metavar="SECONDS",
    help="Make photos of each clip: the sharpest frame near each multiple of this time.",
)
@click.option(
    "--codec",
    type=click.Choice(list(CODECS)),
    help="[default: hevc for HEVC and 10-bit input, else h264]",
)
@click.option(
    "--crf",
    type=click.IntRange(0, 51),
    help=f"Video quality; lower is better.  [default: from --quality, or {VideoSettings.crf}]",
)
@options.encoder
@click.option(
    "--encoder-speed",
    type=click.Choice(SPEEDS),
    default=VideoSettings.speed,
    show_default=True,
    metavar="NAME",
    help="x264's or x265's preset, or the nearest that another encoder has.",
)
@click.option(
    "--consistent",
    is_flag=True,
    help="Give all photos one colour correction, and each clip one of its own.",
)
@click.option(
    "--survey",
    is_flag=True,
    help="Even out the lamp's light and the exposure, so that seabed photos agree.",
)
@click.option(
    "--correction",
    type=options.EXISTING_FILE,
    help="Apply a correction from --save-correction or `calibrate`.",
)
@click.option(
    "--save-correction",
    type=options.FILE,
    help="Save the one correction of the photos, or of one clip, as .json or .cube.",
)
@options.method
@options.running
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster with shared storage.")
def enhance(
    inputs: tuple[str, ...],
    out: str,
    suffix: str | None,
    overwrite: bool,
    consistent: bool,
    survey: bool,
    correction: Path | None,
    save_correction: Path | None,
    compare: bool,
    sample: int | None,
    max_size: int | None,
    quality: int | None,
    start: float | None,
    end: float | None,
    every: float | None,
    strip_metadata: bool,
    scheduler: str | None,
    codec: str | None,
    crf: int | None,
    encoder: str | None,
    encoder_speed: str,
    **arguments: Any,
) -> None:
    """Enhance photos and videos, or folders of them.

    Run the same command again to resume after an interruption. The exit status is 0 if every
    result is there, 1 if some input failed, and 2 for a wrong command line.

    \b
    Examples:
      uieplug enhance photo.jpg -o better.jpg
      uieplug enhance dive -o trial --sample 5 --compare
      uieplug enhance dive -o posted --warmth 0.3 --max-size 2048
      uieplug enhance dive -o mosaic --survey
      uieplug enhance transect.mp4 -o mosaic --every 1 --survey
    """
    if "" in (*inputs, out):  # a script's unset variable, which would mean the current folder
        raise click.UsageError("an input or -o is empty; the current folder is .")
    if consistent and correction:
        raise click.UsageError(
            "--consistent makes a correction and --correction names one; choose one"
        )
    if codec and encoder not in (None, "auto"):
        raise click.UsageError("--encoder NAME decides the codec, so it cannot go with --codec")
    if every is not None and not 0.001 <= every < float("inf"):
        raise click.UsageError(f"--every must be a number of seconds from 0.001 up, not {every:g}")
    saved = str(save_correction or "-").lower()
    if saved != "-" and not saved.endswith((".json", ".cube")):
        raise click.UsageError("--save-correction takes a name that ends in .json or .cube")
    if [str(path) for path in (out, save_correction, arguments["save_grade"])].count("-") > 1:
        raise click.UsageError("only one file can go to standard output")
    video = VideoSettings(
        codec, speed=encoder_speed, start=start, end=end, sample=bool(sample), encoder=encoder
    )
    sources, is_folder = [Path(each) for each in inputs], out.endswith(("/", os.sep))
    folder = _temporary_folder() if out == "-" else Path(out)
    listed = list_tasks(
        sources,
        folder,
        suffix,
        compare,
        out_is_folder=is_folder or out == "-",
        in_colour=bool(arguments["bayer"]),
        every=every,
    )
    listed = _for_standard_output(listed) if out == "-" else listed
    if listed.tasks and not any(task.is_clip for task in listed.tasks):
        if start or end:
            say("--start and --end are for clips, and there are none among the inputs")
        if every:
            say("--every is for clips, and there are none among the inputs")
    if not scheduler and arguments["threads"] != 1:
        _read_ahead(listed, arguments["bayer"], overwrite)

    from uieplug.jobs.run import Job, run
    from uieplug.jobs.settings import Settings

    edit, machine = grade.edit_of(arguments | {"start": start, "end": end}, overwrite)
    if saved.endswith(".cube") and edit.grade.dehaze:
        say("a .cube knows no distances, so it is saved without --dehaze")
    settings = Settings(edit, strip_metadata, consistent, video, machine)
    settings = settings.for_sharing(max_size=max_size, quality=quality)
    if crf is not None:
        settings = replace(settings, video=replace(settings.video, crf=crf))
    job = Job(
        listed,
        settings,
        overwrite,
        correction,
        save_correction,
        scheduler,
        sample=sample,
        survey=survey,
    )
    with progress_bar() as bar, closing(run(job)) as news:
        report = _Report(bar)
        for event in news:
            report.show(event)
            if out == "-" and isinstance(event, events.Finished):
                OutputFile(STANDARD_OUTPUT).write(event.result.read_bytes())
    if listed.keeps_manifest and listed.tasks:
        from uieplug.review.findings import count_flagged

        report.counts["flagged"] = count_flagged(listed.folder)
    say(f"{out}: {report.summary()}")
    if report.counts["failed"] or report.counts["not stripped"]:
        sys.exit(1)
    if not (arguments["method"] or arguments["weights"] or scheduler):
        raise QuickExit(0)


def _read_ahead(listed: TaskList, bayer: str | None, overwrite: bool) -> None:
    """For a run of one JPEG, most of which is start-up, unless its result may be finished."""
    photos = [task for task in listed.tasks if not task.compared]
    if len(photos) != 1 or WRITERS.get(Path(photos[0].source).suffix.lower()) != "jpeg":
        return
    if overwrite or not os.path.lexists(listed.folder / photos[0].name):
        from uieplug.jobs.reading import reading_ahead

        source = Path(photos[0].source).absolute()  # as its draft names it
        click.get_current_context().with_resource(reading_ahead(source, bayer))


def _temporary_folder() -> Path:
    """It goes when the command ends."""
    from tempfile import TemporaryDirectory

    return Path(click.get_current_context().with_resource(TemporaryDirectory(prefix="uieplug-")))


def _for_standard_output(listed: TaskList) -> TaskList:
    if len(listed.tasks) > 1 or any(task.is_clip for task in listed.tasks):
        raise click.UsageError("only a single photo can go to standard output")
    tasks = [task._replace(side_files=()) for task in listed.tasks]
    return replace(listed, keeps_manifest=False, tasks=tasks, project_files=[])


class _Report:
    """A line for each problem, a bar for the files, and one for the frames of the clip in hand."""

    def __init__(self, bar: Bars) -> None:
        self.bar, self.counts = bar, Counter[str]()
        self.first: tuple[float, int] | None = None
        self.files, self.clip = bar.add_task("files", total=None), bar.add_task("", visible=False)

    def show(self, event: events.Event) -> None:
        match event:
            case events.PassedOver() | events.Outdated():
                say(event)
            case events.Failed(source, cause, remedy):
                self.counts["failed"] += 1
                say(f"{source}: {cause}; {REMEDIES[remedy]}" if remedy else f"{source}: {cause}")
            case events.Finished(source, _, is_new, left_out, damage):
                self.counts["written" if is_new else "finished before"] += 1
                if damage:
                    say(f"{source}: {damage}")
                if left_out:
                    say(f"{source}: not carried over: {'; '.join(left_out)}")
            case events.SideFilesCopied(_, count):
                self.counts["side files"] += count
            case events.Mixed(count, example, why):
                more = f"; earlier results like it: {count - 1} more" if count > 1 else ""
                say(f"This run mixes two settings in one folder, since {example} {why}{more}")
            case events.NotBegun(count):
                self.counts["not begun"] = count
                say(
                    "Nothing more is made, since that would mix two settings in one folder. "
                    "Give the earlier settings to go on, another -o, or --overwrite."
                )
            case events.NotStripped():
                self.counts["not stripped"] += 1
                say(event)
            case events.Surveyed(lines):
                for line in lines:
                    say(line)
            case events.FilesDone(done, total):
                self.bar.update(self.files, completed=done, total=total)
                self.bar.reset(self.clip, visible=False)
                self.first = None
            case events.FramesDone(name, done, frames):
                self.first = self.first or (time.monotonic(), done)  # a resumed clip has a start
                rate = (done - self.first[1]) / (time.monotonic() - self.first[0] + 1e-3)
                note = f"{printable(name)}, {rate:.0f} frames a second"
                self.bar.update(
                    self.clip, completed=done, total=frames, description=note, visible=True
                )

    def summary(self) -> str:
        kinds = "written", "finished before", "side files", "failed", "not begun", "not stripped"
        return ", ".join(
            f"{count} {what.removesuffix('s') if count == 1 else what}"
            for what in (*kinds, "flagged")
            if (count := self.counts[what])
        )
