"""Advice for names that other libraries use, where the nearest spelling here would mislead."""

_BOOSTING = (
    "Use 'gradient_boosting', Tutti's own. To serve a model that is already trained, "
    "import its file with POST /v1/models/{name}/versions."
)
_LINEAR = "Use 'linear', which is logistic regression for classes and ridge regression otherwise."
_SEED = "Set 'seed' on the job, beside 'dataset' and 'target'."
_THREADS = "Leave it out: a job uses every core, or TUTTI_THREADS."

_KINDS = {
    _BOOSTING: "xgboost xgb lightgbm lgbm catboost gbm gbdt histgradientboosting",
    _LINEAR: "logistic logisticregression linearregression ridge lasso elasticnet glm",
    "Use 'tree'.": "decisiontree cart",
    "Use 'random_forest'.": "rf forest",
    "Use 'svm'.": "svc svr",
    "Use 'knn'.": "kneighbors",
    "Use 'naive_bayes'.": "gaussiannb",
    "Use 'mlp'.": "neuralnetwork nn",
}
_FIELDS = {
    "Put the learner to repeat in 'base', of a 'bagging' or an 'adaboost'; a job's own spec is "
    "its 'ensemble'.": "estimator baseestimator",
    "List the specs in 'members'.": "estimators",
    "Put the meta-learner in 'meta'.": "finalestimator",
    "Use 'combine': 'average' is soft voting, and 'plurality' is hard voting.": "voting",
    _SEED: "randomstate randomseed seed",
    _THREADS: "njobs nthread numthreads",
    "Use 'folds', in a stack or in the job's 'validation'.": "cv nsplits",
    "Use 'n_estimators'.": "numboostround numiterations iterations nrounds",
    "Use 'learning_rate'.": "eta",
    "Use 'max_leaf_nodes'.": "numleaves maxleaves",
    "Use 'loss'.": "objective",
    "Use 'class_weight', or the job's 'costs'.": "scaleposweight",
    "Name the column of weights in the job's 'weight'.": "sampleweight",
    "Set 'monotone' on the job.": "monotoneconstraints monotoniccst",
}
_VALUES = {"Soft voting is 'average'.": "soft", "Hard voting is 'plurality'.": "hard"}
_ADVICE = {
    (what, name): advice
    for what, table in (("kind", _KINDS), ("field", _FIELDS), ("value", _VALUES))
    for advice, names in table.items()
    for name in names.split()
}


def advice_for(what: str, name: str) -> str:
    """Return a sentence, after a space, on what replaces another library's name."""
    plain = "".join(filter(str.isalpha, name[:100].lower()))
    advice = _ADVICE.get((what, plain.removesuffix("classifier").removesuffix("regressor")))
    return f" {advice}" if advice else ""
