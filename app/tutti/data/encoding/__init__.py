"""From typed columns, or a request's cells, to the matrix that models read."""

from tutti.data.encoding.encoder import Encoded, Encoder
from tutti.data.encoding.feature import Feature

__all__ = ["Encoded", "Encoder", "Feature"]
