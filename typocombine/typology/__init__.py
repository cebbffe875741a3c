"""From treebanks to counts, vectors, distances and clusters."""
