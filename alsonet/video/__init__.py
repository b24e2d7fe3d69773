"""From a video file to rows of features."""
