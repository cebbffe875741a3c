"""Parsers behind one protocol, and the models that carry them."""
