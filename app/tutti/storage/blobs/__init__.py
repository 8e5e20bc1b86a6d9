"""Content-addressed files (datasets and artifacts), in a folder or an S3 bucket."""
