"""Compact networks that were pretrained on UD, each without a share of its languages."""
