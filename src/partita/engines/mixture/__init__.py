"""A probability model of a mixed table."""
