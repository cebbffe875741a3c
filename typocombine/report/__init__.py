"""Figures, tables and pages. Whatever text users supply stays text in each of them."""
