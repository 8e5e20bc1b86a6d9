"""From typed columns, or a request's cells, to the matrix that models read.

An `Encoder` is fitted to the training table and stored with the model. It holds a `Coder` for each
column, so that a request is parsed and encoded exactly as the training rows were.
"""

from tutti.data.encoding.encoder import Encoded, Encoder
from tutti.data.encoding.feature import Feature

__all__ = ["Encoded", "Encoder", "Feature"]
