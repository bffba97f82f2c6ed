import re

from click.testing import CliRunner

from fastvec.cli import main


def test_the_demo_learns_from_real_text():
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    assert "million words a second" in result.output
    neighbours = re.search(r"two: (.*)", result.output)[1].split(", ")
    assert "three" in neighbours
