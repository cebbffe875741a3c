"""Treebanks: their columns, their files, their names and where they come from."""
