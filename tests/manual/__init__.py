"""Checks that the README and the manual work as written."""
