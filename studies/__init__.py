"""Programs that only measure, each behind a figure in the docs."""
