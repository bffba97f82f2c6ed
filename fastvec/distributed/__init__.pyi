from .ray_engine import Ray
from .team import NodeLostError

__all__ = ["NodeLostError", "Ray"]
