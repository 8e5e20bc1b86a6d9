"""Gradient boosting on integer histograms.

fitting      boosts for a spec's rounds, or stops early
booster      one run, which its caller advances; `rules`, `objectives` and `workspace` set it up
binning      turns features into the codes of their `bins`; `export` turns trees back to raw values
kernel       the compiled loop, whose `steps` a fit's threads share by way of `parallel`

The kernel's stages, in the order of a round:

layout       draws the tree's features, and packs their codes
gradients    each loss's derivatives, and their fixed-point form
partition    draws the bag, and keeps each node's rows together
histogram    sums the gradients by bin
splitting    finds a feature's best split, with `gain` and `categories`
growing      chooses the leaf to split
leaves       sets the leaves' values and updates the margins; `refitting` does so for quantiles

`state` has the values that pass between these.
"""

from tutti.training.boosting.booster import Booster, compile_booster
from tutti.training.boosting.fitting import fit_gradient_boosting

__all__ = ["Booster", "compile_booster", "fit_gradient_boosting"]
