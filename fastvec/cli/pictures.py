"""`plot` and its kinds of picture."""

from collections.abc import Sequence
from pathlib import Path

import click

import fastvec

from . import formats
from .console import Command, Group
from .paths import check_outputs, input_path
from .query import terms_argument

output_option = click.option(
    "-o", "--output", required=True, metavar="FILE", help="The picture: .png, .svg or .pdf."
)
title_option = click.option("--title", help="A line above the picture.")


class Pictures(Group):
    def prepared(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[0] in (*self.commands, *ctx.help_option_names):
            return args
        return ["neighbours", *(args[1:] if args[0] == "neighbors" else args)]


@click.group(cls=Pictures)
def plot() -> None:
    """Draw neighbours, analogies or the loss.

    `fastvec plot FILE WORD...` is short for `fastvec plot neighbours FILE WORD...`. Drawing needs
    matplotlib: pip install matplotlib.
    """


def _check(output: str, inputs: Sequence[str]) -> None:
    from ..plot.canvas import image_format

    image_format(output)
    check_outputs([output], inputs)


@plot.command(cls=Command)
@click.argument("file")
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@output_option
@click.option(
    "-n",
    "--topn",
    type=click.IntRange(0),
    default=8,
    metavar="N",
    help="Neighbours of each word.  [default: 8]",
)
@title_option
@formats.limit_option
@formats.encoding_option
def neighbours(
    file: str,
    words: Sequence[str],
    output: str,
    topn: int,
    title: str | None,
    limit: int | None,
    encoding: str,
) -> None:
    """Draw a map of words and their neighbours."""
    from ..plot import neighbours

    _check(output, [file])
    vectors = formats.load(file, limit, encoding)
    keys = [formats.key_of(word, vectors) for word in words]
    neighbours(vectors, keys, topn, title=title, file=output)


@plot.command(cls=Command)
@click.argument("file")
@terms_argument
@output_option
@title_option
@formats.limit_option
@formats.encoding_option
def analogy(
    file: str,
    words: Sequence[str],
    output: str,
    title: str | None,
    limit: int | None,
    encoding: str,
) -> None:
    """Draw A - B + C as arrows, such as: king man woman."""
    from ..plot import analogy

    _check(output, [file])
    vectors = formats.load(file, limit, encoding)
    a, b, c = (formats.key_of(word, vectors) for word in words)
    analogy(vectors, a, b, c, title=title, file=output)


@plot.command(cls=Command)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@output_option
@title_option
def loss(models: Sequence[str], output: str, title: str | None) -> None:
    """Draw each epoch's loss, for saved models or checkpoints."""
    from ..plot import loss

    _check(output, models)
    histories = {name: fastvec.Model.load(input_path(name)).history for name in models}
    loss(histories, title=title, file=output)


@plot.command(cls=Command)
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the files go.")
@formats.limit_option
@formats.encoding_option
def projector(file: str, output: str, limit: int | None, encoding: str) -> None:
    """Export vectors for `tensorboard --logdir FOLDER`. It needs no matplotlib."""
    from ..plot.tensorboard import FILES, prepare, projector

    input_path(file)
    prepare(output)
    check_outputs([str(Path(output, name)) for name in FILES], [file])
    projector(formats.load(file, limit, encoding), output)
