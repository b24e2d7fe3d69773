"""Measure this machine: its speed, and whether two processes agree with one."""
