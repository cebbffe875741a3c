"""Frozen pretrained encoders, whose vectors the compact parser reads beside the spelling of each word."""
