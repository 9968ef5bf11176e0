"""Cells become typed columns."""
