"""Tells users what becomes of their workloads. It only reads the log, so nothing waits for it."""
