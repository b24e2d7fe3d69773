"""One file for each of the `alsonet` commands."""
