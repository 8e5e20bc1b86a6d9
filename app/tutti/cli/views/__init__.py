"""Results as a person reads them: sentences and tables."""
