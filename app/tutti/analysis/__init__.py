"""Why an ensemble works: the report of each version, and the studies that run as jobs."""
