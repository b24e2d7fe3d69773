"""What only the pipeline needs: `params.yaml`, tables, seeds, figures and pages."""
