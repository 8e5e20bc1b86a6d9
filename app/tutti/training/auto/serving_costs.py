"""What members cost to serve, as measured, and how much of that a blend may have."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tutti.arrays import Matrix
from tutti.model.ensembles.voting import ProductEnsemble, VotingEnsemble
from tutti.model.features.derived import share_features
from tutti.model.footprint import stored_bytes
from tutti.model.latency import latency_us
from tutti.model.node import Node

DEFAULT_LATENCY_US = 35.0
MIN_DEFAULT_FOR_MEMBERS_US = 25.0
"""Text can take the whole default by itself. The members then get this much beyond it."""
MIN_LATENCY_FOR_FOLD_MODELS = 250.0
"""From this bound up there is room to serve a model for each fold, in place of one refit."""
MAX_BYTES, MAX_BYTES_WITH_FOLD_MODELS = 16_000_000, 200_000_000
"""For the nodes. The encoder, the background rows and the report take a few million more."""
MIN_MEMBER_US = 0.3


class ServingCost(NamedTuple):
    """The time to predict one row, and the size in an artifact."""

    latency_us: float
    bytes: float

    @classmethod
    def of(cls, member: Node, x: Matrix, *, product: bool) -> "ServingCost":
        """Measure a blend that has this one member."""
        blend = share_features((ProductEnsemble if product else VotingEnsemble).of([member]))
        return cls(latency_us(blend, x), stored_bytes(blend))

    def beyond(self, shared: "ServingCost") -> "ServingCost":
        """Return what is left once the part that all members share has been paid for."""
        return ServingCost(*np.maximum(np.subtract(self, shared), (MIN_MEMBER_US, 1)).tolist())


@dataclass(frozen=True)
class ServingBounds:
    """The bounds on a blend, given the spec's `max_latency_us`."""

    asked_us: float | None

    @property
    def allows_fold_models(self) -> bool:
        """Whether a member may be served as the average of its folds' models."""
        return (self.asked_us or 0) >= MIN_LATENCY_FOR_FOLD_MODELS

    def total(self, shared: ServingCost) -> ServingCost:
        """Return the bounds on a blend whose derived features and pooling cost `shared`."""
        default_us = max(DEFAULT_LATENCY_US, shared.latency_us + MIN_DEFAULT_FOR_MEMBERS_US)
        most = MAX_BYTES_WITH_FOLD_MODELS if self.allows_fold_models else MAX_BYTES
        return ServingCost(self.asked_us or default_us, max(most, shared.bytes + most / 4))
