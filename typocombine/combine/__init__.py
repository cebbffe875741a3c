"""Choosing auxiliary treebanks, and joining them to a target."""
