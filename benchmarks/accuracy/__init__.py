"""How good the models and their reported scores are, on real tables."""
