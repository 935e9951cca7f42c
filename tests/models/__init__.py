"""Models exported with ExecuTorch, judged on tosac's kernels."""
