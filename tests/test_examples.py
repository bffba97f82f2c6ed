"""Each script in examples/ runs, and prints what it is there to show."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from optional import require

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    command = [sys.executable, "-W", "error", EXAMPLES / f"{name}.py"]
    return subprocess.check_output(command, encoding="utf-8")


def percentage(output):
    return int(re.search(r"(\d+)%", output)[1])


def test_every_example_has_a_test():
    assert {f"test_{script.stem}" for script in EXAMPLES.glob("*.py")} <= globals().keys()


def test_analogies():
    right = r"(column is to: .*columns|array is to: .*arrays|lower is to: .*upper)\b"
    assert len(re.findall(right, run("analogies"))) >= 2


def test_recommender():
    assert percentage(run("recommender")) > 50  # knowing the aisles gives 65


def test_graph_walks():
    assert percentage(run("graph_walks")) > 85  # by chance, 10


def test_fine_tuning():
    output = run("fine_tuning")
    assert percentage(output) > 50
    assert re.search(r"New words: .*\b(logger|logging|record)\b", output)
    assert re.search(r"Moved most: (\S+, ){4}", output)


def test_pytorch_embedding():
    require(find_spec("torch"), "PyTorch")
    assert run("pytorch_embedding").splitlines() == [
        "Batch: (2, 5, 32)",
        "Same vector for 'function': True",
    ]
