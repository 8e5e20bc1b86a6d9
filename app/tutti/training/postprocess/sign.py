"""Clip a regression whose target keeps one sign, and the predictions that score it alike."""

from dataclasses import replace

from tutti.model.node import Decision
from tutti.model.sign import SignClipped, keep_sign, sign_of
from tutti.training.core.data import TrainingSet
from tutti.training.core.fitted import Fitted


def clip_to_sign(fitted: Fitted, data: TrainingSet) -> Fitted:
    """Return the fit with no prediction on the side of 0 where the target never is."""
    if data.table.task != "regression" or not (sign := sign_of(data.y)):
        return fitted

    def clipped(decision: Decision) -> Decision:
        return Decision(keep_sign(decision.outputs, sign), decision.labels)

    out_of_fold = fitted.out_of_fold
    if out_of_fold is not None:
        # A member is scored as it would be alone, or clipping would pass for a gain from combining.
        members = tuple(map(clipped, out_of_fold.members))
        predictions = clipped(out_of_fold.predictions)
        # Out-of-bag scoring needs the bare ensemble, to tell it which members count.
        fold_models = tuple(
            model if model.bags else replace(model, node=SignClipped(model.node, sign))
            for model in out_of_fold.fold_models
        )
        out_of_fold = replace(
            out_of_fold, predictions=predictions, members=members, fold_models=fold_models
        )
    return replace(fitted, node=SignClipped(fitted.node, sign), out_of_fold=out_of_fold)
