"""Centres: seeding, the search for good ones, and Lloyd's iterations wherever the rows are."""
