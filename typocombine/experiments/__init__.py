"""Trainings and their scores: one run, or a study of hundreds."""
