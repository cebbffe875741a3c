"""The compact parser: a joint tagger and graph-based parser that trains in seconds on one core."""
