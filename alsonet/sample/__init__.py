"""The generated `sample` dataset: small videos of shapes doing things."""
