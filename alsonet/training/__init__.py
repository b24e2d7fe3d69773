"""Batches, the losses and the Accelerate loop."""
