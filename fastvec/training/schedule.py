"""Where training stands: the epochs to run, the learning rate, and what each epoch achieved."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Report(NamedTuple):
    """What training on one chunk did."""

    words: int  # tokens read (pairs, for GloVe)
    effective_words: int  # those trained on
    mean_loss: float
    predictions: int  # how many losses `mean_loss` stands for


@dataclass
class Epoch:
    """One pass over the corpus, as `model.history` lists it."""

    loss: float = 0.0
    """The mean loss per prediction, or 0 if subsampling left nothing to predict."""
    words: int = 0
    """Tokens read."""
    effective_words: int = 0
    """Tokens trained on: in the vocabulary, kept by subsampling, and with a context."""
    predictions: int = 0
    """How many predictions were made. On a large corpus, `loss` is measured on a sample."""
    seconds: float = 0.0

    def add(self, report: Report) -> None:
        self.words += report.words
        self.effective_words += report.effective_words
        self.predictions += report.predictions
        if report.predictions:
            self.loss += (report.mean_loss - self.loss) * report.predictions / self.predictions


@dataclass
class Schedule:
    """A run of epochs, over which the learning rate falls in a straight line."""

    epochs: int
    start_alpha: float
    end_alpha: float
    epochs_done: int = 0
    position: int = 0
    """How much of the current epoch has been handed to workers, in its task's units."""
    current: Epoch = field(default_factory=Epoch)

    @property
    def finished(self) -> bool:
        return self.epochs_done == self.epochs

    @property
    def top(self) -> float:
        return max(self.start_alpha, self.end_alpha)

    def fraction(self, of_epoch: float) -> float:
        """The part of the schedule that is done at this point of the current epoch."""
        return (self.epochs_done + of_epoch) / self.epochs

    def alpha(self, of_epoch: float) -> float:
        return self.start_alpha + (self.end_alpha - self.start_alpha) * self.fraction(of_epoch)

    def next_epoch(self) -> Epoch:
        """Closes the current epoch and returns it."""
        epoch = self.current
        self.epochs_done, self.position, self.current = self.epochs_done + 1, 0, Epoch()
        return epoch
