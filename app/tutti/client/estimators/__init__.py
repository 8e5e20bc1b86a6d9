"""Describes a fitted estimator as a JSON document, so that no pickle is ever sent.

This runs on the caller's side, and needs only NumPy and the estimator's own library. The service
reads the document in `tutti.convert.estimator`. It holds:

    tutti_estimator    the format's number
    library_version
    classes            the labels, or null in regression
    predictor          a booster's own file, or scikit-learn's trees or coefficients as arrays
    columns, features  a pipeline's inputs, and the steps that compute each feature from one
"""
