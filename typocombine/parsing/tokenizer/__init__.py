"""From raw text to sentences and words, as the target treebank cuts them. No rule is for one language."""
