"""Shows training as it goes: a bar for people, and a line an epoch for logs."""

import logging
import sys
import time
from typing import Any, Self

from .engine import Run
from .schedule import Epoch, Schedule

logger = logging.getLogger("fastvec")


def _watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell."""
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


class Progress:
    """`show` forces the bar on or off; None shows it where somebody is watching."""

    def __init__(self, name: str, schedule: Schedule, show: bool | None) -> None:
        self.name, self.schedule = name, schedule
        self.show = _watched() if show is None else show
        self.bar: Any = None

    def update(self, run: Run) -> None:
        if not self.show:
            return
        schedule = self.schedule
        done = schedule.epochs_done * run.size + schedule.position
        if self.bar is None:
            self.bar = _bar(
                total=schedule.epochs * run.size,
                initial=done,
                unit=f" {run.unit}",
                unit_scale=True,
                dynamic_ncols=True,
                bar_format="{l_bar}{bar}| {rate_fmt}{postfix}, {remaining} left",
            )
        self.bar.desc = f"epoch {schedule.epochs_done + 1}/{schedule.epochs}"
        self.bar.postfix = f"loss {schedule.current.loss:.4f}"
        self.bar.update(done - self.bar.n)

    def epoch_ended(self, run: Run, epoch: Epoch) -> None:
        rate = epoch.words / max(epoch.seconds, time.get_clock_info("perf_counter").resolution)
        if self.bar is not None and logger.isEnabledFor(logging.INFO):
            self.bar.clear()  # the next update draws it again, below the line
        logger.info(
            "%s epoch %d/%d: loss %.4f, %.2f s, %s %s/s",
            self.name,
            self.schedule.epochs_done,
            self.schedule.epochs,
            epoch.loss,
            epoch.seconds,
            f"{rate:,.0f}",
            run.unit,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.bar is not None:
            self.bar.close()


def _bar(**options: Any) -> Any:
    from tqdm import tqdm  # only those who see a bar wait for this import

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # otherwise tqdm leaves a thread running

    return Bar(**options)
