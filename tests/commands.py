"""Runs the `fastvec` command: in this process, or in another where pipes and signals matter."""

import json
import subprocess
import sys

from click.testing import CliRunner

from fastvec.cli import main

COMMAND = [sys.executable, "-m", "fastvec"]


def invoke(line):
    words = line.split() if isinstance(line, str) else line
    return CliRunner().invoke(main, words, prog_name="fastvec", catch_exceptions=False)


def run(line):
    result = invoke(line)
    assert result.exit_code == 0, result.stderr
    return result


def as_json(line):
    return json.loads(run(f"{line} --json").stdout)


def refused(line):
    """The error, which must be the only line that the command prints."""
    result = invoke(line)
    assert result.exit_code in (1, 2)
    assert not result.stdout
    (error,) = result.stderr.splitlines()
    assert error.startswith("Error: ")
    return error


def start(line, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *line.split()], **pipes | options)
