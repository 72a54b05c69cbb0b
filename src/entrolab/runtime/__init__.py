"""Runs any task: Trainer assembly, processes, checkpoints, signals and logging."""
