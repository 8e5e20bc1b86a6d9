"""Why an ensemble works: the report of each version, and the analyses that run as jobs."""
