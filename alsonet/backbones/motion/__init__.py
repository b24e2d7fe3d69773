"""The motion stream: optical flow, or a video model."""
