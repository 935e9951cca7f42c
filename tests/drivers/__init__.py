"""Runs the kernels on other drivers, and on simulated devices."""
