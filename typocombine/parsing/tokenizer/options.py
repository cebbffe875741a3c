"""How raw text is to be read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextOptions:
    sentence_per_line: bool = False
    pretokenized: bool = False
    """Each line is a sentence, and spaces separate its words."""
    token_ranges: bool = False
    """Whether MISC gets `TokenRange=start:end`."""


PROSE = TextOptions()
