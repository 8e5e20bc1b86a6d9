"""After deployment: traffic and drift, the prediction log, outcomes and retraining."""
