"""`python -m fastvec` is the `fastvec` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="fastvec")
