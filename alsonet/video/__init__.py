"""From a video file to vectors of features."""
