"""The one prediction path: HTTP, other protocols, batches and portable models all go through it."""

from tutti.scoring.answer import Answer
from tutti.scoring.score import PLAIN, Options, score

__all__ = ["PLAIN", "Answer", "Options", "score"]
