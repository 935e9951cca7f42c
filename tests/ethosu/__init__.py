"""Helpers for the Ethos-U tests. Only `./dev ethos-u` runs the tests in files named long_*.py."""
