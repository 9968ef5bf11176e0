"""Typed columns become a matrix of numbers."""
