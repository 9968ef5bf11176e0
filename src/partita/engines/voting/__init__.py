"""One partition from many, by the votes of their clusters."""
