"""Where things are kept: rows in SQLite or PostgreSQL, and blobs in a folder or on S3.

`db` connects and migrates, `repositories` holds the queries, and `blobs` the files.
"""
