"""The database: tables, queries, and the one place that knows dialects."""
