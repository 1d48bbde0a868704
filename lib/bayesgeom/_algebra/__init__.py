"""Exact work on expressions: the polynomial field, logarithms, signs and stable rewriting."""
