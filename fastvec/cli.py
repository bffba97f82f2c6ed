"""The `fastvec` command."""

import click

from . import demo as demonstration


@click.group()
@click.version_option(package_name="fastvec")
def main() -> None:
    """Train and query static embeddings."""


@main.command()
def demo() -> None:
    """Train on the docstrings that are installed here, and show speed and neighbours."""
    for line in demonstration.run():
        click.echo(line)
