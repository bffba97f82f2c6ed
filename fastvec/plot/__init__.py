"""Pictures of vectors and of training. All but `projector` need the extra `plot`."""

from .curves import loss
from .maps import analogy, neighbours
from .tensorboard import projector

neighbors = neighbours

__all__ = ["analogy", "loss", "neighbors", "neighbours", "projector"]
