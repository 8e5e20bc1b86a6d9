"""Splits of the rows, and scores from predictions for rows that a model was not fitted on."""
