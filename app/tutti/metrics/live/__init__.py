"""Score the predictions in a log against the outcomes that came later."""
