"""Turning answers into results, and planning how many to collect."""
