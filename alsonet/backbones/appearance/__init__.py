"""The appearance stream: an image model, in each arithmetic."""
