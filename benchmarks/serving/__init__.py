"""How fast predictions are answered."""
