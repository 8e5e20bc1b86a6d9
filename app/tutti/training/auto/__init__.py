"""`auto`: fit a portfolio of learners on shared folds, and blend or stack those that help.

search         the loop over the portfolio and its variations, within the time limit
portfolio      the members to try, in order; most come from `boosters` and `networks`
sizing         fits a member to its budget
variations     random changes to the settings of the members that the blend uses
cost_model     what fits are expected to cost, and how many folds and rows there is time for
serving_costs  what members cost to serve, and the bounds on that
cv_boosting    boosts on all folds at once, to choose one number of rounds
paced_network  fits a perceptron against the clock, and its folds to match
leaderboard    the members so far, and their best blend within the latency and size bounds
selection      drops members from a blend until it is within those bounds
finalize       builds the ensemble that is published, and its out-of-fold predictions
"""

from tutti.training.auto.search import fit_auto

__all__ = ["fit_auto"]
