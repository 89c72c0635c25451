"""Bringing answers into a study, and taking its task or data out."""
