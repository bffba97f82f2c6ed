"""The `fastvec` command.

`--help` must not wait for NumPy, so these modules reach the library through the lazy names of
`fastvec`, or import it inside the function that needs it.
"""

import click

from . import convert, fasttext, pictures, query, train, word2vec
from .console import Command, Group

EXAMPLES = """\b
Examples:
  fastvec train books/ --preprocess words -o model.safetensors
  fastvec similar model.safetensors cat
  fastvec analogy model.safetensors king man woman
"""


@click.command(cls=Command)
def demo() -> None:
    """Train on text that is already installed, and show neighbours.

    The text is the docstrings of Python, NumPy and SciPy.
    """
    from ..demo import run

    for line in run():
        click.echo(line)


@click.group(
    cls=Group,
    commands=[
        train.train,
        query.similar,
        query.analogy,
        query.evaluate,
        convert.convert,
        convert.info,
        pictures.plot,
        demo,
        word2vec.word2vec,
        fasttext.skipgram,
        fasttext.cbow,
    ],
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fastvec")
def main() -> None:
    """Train and query static embeddings. `fastvec COMMAND --help` describes a command."""
