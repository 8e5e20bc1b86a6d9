"""Where things are kept: rows in SQLite or PostgreSQL, blobs in a folder or on S3."""
