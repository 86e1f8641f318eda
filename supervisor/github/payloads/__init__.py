"""GitHub's JSON as snapshot types."""
