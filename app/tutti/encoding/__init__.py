"""From typed columns, or a request's cells, to the matrix that models read."""

from tutti.encoding.encoder import Encoded, Encoder
from tutti.encoding.feature import Feature

__all__ = ["Encoded", "Encoder", "Feature"]
