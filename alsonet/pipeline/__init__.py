"""What the stages share: settings, files, training jobs and tables."""
