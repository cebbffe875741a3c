"""Stanza's own tagger and parser, run offline in subprocesses."""
