"""What only the pipeline needs: `params.yaml`, the stages' files, tables and seeds."""
