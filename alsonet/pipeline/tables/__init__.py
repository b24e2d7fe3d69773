"""A table's rows: what each decodes, how it is scored, and where its scores are kept."""
