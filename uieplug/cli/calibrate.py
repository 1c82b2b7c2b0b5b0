import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from uieplug.cli import options
from uieplug.cli.shell import printable, say
from uieplug.errors import FileError
from uieplug.output_file import OutputFile

if TYPE_CHECKING:
    from uieplug.calibration.calibrate import Errors

MOST_PHOTOS = 100  # a JPEG holds so many rows of the picture
# By the error on what was left out of the fit, up to each limit: for a chart, and for an edit.
VERDICTS = {
    3: ("very good: colours are as true as the eye can tell", "very good: it looks like your edit"),
    6: ("good: colours can be compared between dives", "good: it is close to your edit"),
    10: (
        "fair: hues are about right, but fine differences are not to be trusted",
        "fair: some of your edit, such as a mask or a gradient, does not carry over",
    ),
    float("inf"): (
        "poor: do not measure colour with it, and take the chart nearer or with more light",
        "poor: your edit depends on more than colour, so try one without masks or gradients",
    ),
}


def _corners(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> list[list[float]]:
    found = [re.split(r"[\s,;()]+", text.strip(" ()")) for text in texts]
    for text, words in zip(texts, found, strict=True):
        if len(words) != 8 or not all(re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", word) for word in words):
            raise click.BadParameter(f"{text!r} is not eight numbers: x and y of four corners")
    return [list(map(float, words)) for words in found]


@click.command()
@click.argument("photos", nargs=-1, required=True, type=options.EXISTING_FILE, metavar="PHOTO...")
@click.option(
    "-o",
    "--out",
    required=True,
    type=options.FILE,
    metavar="FILE.json",
    help="For `enhance --correction`. The picture of what was found is FILE.json.jpg.",
)
@click.option(
    "--corners",
    multiple=True,
    callback=_corners,
    metavar="X,Y,X,Y,X,Y,X,Y",
    help="The chart's four corners in pixels, in any order; once for each photo.",
)
@click.option(
    "--like",
    multiple=True,
    type=options.EXISTING_FILE,
    metavar="EDITED",
    help="Fit to your own edit of the photo, in place of a chart; once for each photo.",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier correction and its picture.")
def calibrate(
    photos: tuple[Path, ...],
    out: Path,
    corners: list[list[float]],
    like: tuple[Path, ...],
    overwrite: bool,
) -> None:
    """Fit a correction to a colour chart or to an edited photo.

    With --like, one edited photo gives a whole dive or survey its look.
    The chart must have the ColorChecker Classic's 24 patches. The exit status is 1 if any photo
    could not be used, but the others still give a correction.

    \b
    Examples:
      uieplug calibrate chart.jpg -o chart.json
      uieplug calibrate photo.jpg --like edited.jpg -o mine.json
    """
    if out.suffix.lower() != ".json":
        raise click.UsageError("-o takes a name that ends in .json")
    if like and corners:
        raise click.UsageError("--like uses no chart, so it takes no --corners")
    for flag, given in (("--corners", corners), ("--like", like)):
        if given and len(given) != len(photos):
            raise click.UsageError(f"give {flag} once for each photo, in their order")
    if len(photos) > MOST_PHOTOS:
        raise click.UsageError(f"give at most {MOST_PHOTOS} photos; a few are enough")
    correction = OutputFile(out, overwrite, inputs=(*photos, *like))
    picture = OutputFile(out.with_name(f"{out.name}.jpg"), overwrite, inputs=(*photos, *like))
    correction.check()
    picture.check()

    from uieplug.calibration.calibrate import chart_in, to_charts, to_edits
    from uieplug.correction.storage import to_json

    if like:
        result = to_edits(photos, like)
    else:
        found = []
        for index, photo in enumerate(photos):
            try:
                found.append(chart_in(photo, corners[index] if corners else None))
            except FileError as error:
                say(f"{photo}: {error}")
        if not found:
            sys.exit(1)
        result = to_charts(found)
    correction.write(to_json(result.correction))
    picture.write(result.picture)
    for errors in result.errors:
        click.echo(printable(_in_words(errors, "places" if like else "patches")))
        verdicts = next(words for limit, words in VERDICTS.items() if errors.left_out <= limit)
        click.echo(f"  That is {verdicts[bool(like)]}.")
    say(f"Wrote {out}, and {picture} to check it by")
    sys.exit(0 if len(result.errors) == len(photos) else 1)


def _in_words(errors: "Errors", what: str) -> str:
    text = (
        f"{errors.photo}: CIEDE2000 {errors.before:.1f} before, {errors.after:.1f} after, "
        f"{errors.left_out:.1f} on {what} left out of the fit"
    )
    for name, patches in (("clipped", errors.clipped), ("shiny, shaded or covered", errors.astray)):
        text += f"; {name}: {', '.join(patches)}" if patches else ""
    return text
