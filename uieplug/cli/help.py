"""Help for a command that has too many options for one list."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import click


class Grouped(click.Command):
    """`headings` maps an option to the heading that begins with it.

    A new option therefore appears under the heading of the options that it is declared among.
    """

    def __init__(self, *arguments: Any, headings: Mapping[str, str], **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.headings = headings

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading, groups = "Options", defaultdict[str, list[tuple[str, str]]](list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                heading = self.headings.get(parameter.opts[-1], heading)
                groups[heading].append(row)
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)
