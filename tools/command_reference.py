"""Prints docs/commands.md from the commands' own --help."""

import click

from uieplug.cli import main

root = main.make_context(
    "uieplug", [], resilient_parsing=True, terminal_width=100, max_content_width=100
)
print("# Commands\n\nThis page is made from `--help` by `make docs`.")
print(f"\n```text\n{root.get_help()}\n```")
for name, command in main.commands.items():
    print(f"\n## {name}\n\n```text\n{click.Context(command, root, name).get_help()}\n```")
