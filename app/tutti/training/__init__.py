"""Training: a plan and a table in, a compiled model out.

train        a whole job: encode, fit, score, and wrap the result as a model
fit          `fit(spec, data, context)`, which every kind goes through; `fitters` is its table
parallel     many fits at once, within a deadline
core/        what every fit takes and returns
learners/    single learners; grower/ and boosting/ grow the trees
features/    text scores, target statistics and other features that a fit derives
ensembles/   bagging, AdaBoost, voting, blending and stacking
validation/  splits, out-of-fold predictions and scores
postprocess/ calibration, class weights and thresholds
auto/        the search for a good ensemble
"""
