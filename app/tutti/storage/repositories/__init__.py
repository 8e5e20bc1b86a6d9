"""The queries, one repository for each table. A `Transaction` has one of each."""
