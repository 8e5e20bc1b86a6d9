"""`auto`: fit a portfolio of learners on shared folds, and blend or stack those that help.

search        the loop over the portfolio, within the time limit
portfolio     the members to try, each sized to its budget
cost_model    what fits are expected to cost, and how many folds and rows there is time for
cv_boosting   boosts on all folds at once, to choose one number of rounds
leaderboard   the members so far, and their best blend within the latency and size bounds
finalize      builds the ensemble that is published, and its out-of-fold predictions
"""

from tutti.training.auto.search import fit_auto

__all__ = ["fit_auto"]
