"""Compares tosac with Arm's reference model, one operator at a time."""
