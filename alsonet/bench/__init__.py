"""Timing, for `alsonet bench`, the latency table and the GPU check."""
