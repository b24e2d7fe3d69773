"""What every other folder uses: errors, settings and safe files."""
