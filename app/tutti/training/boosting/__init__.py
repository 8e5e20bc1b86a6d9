"""Gradient boosting on integer histograms.

fitting      boosts for a spec's rounds, or stops early
booster      one run, which its caller advances; `rules`, `objectives` and `workspace` set it up
binning      turns features into the codes of their `bins`; `export` turns trees back to raw values
kernel       the compiled loop, whose `steps` a fit's threads share by way of `parallel`
stages       the parts of a round; `state` has the values that pass between them
"""

from tutti.training.boosting.booster import Booster, compile_booster
from tutti.training.boosting.fitting import fit_gradient_boosting

__all__ = ["Booster", "compile_booster", "fit_gradient_boosting"]
