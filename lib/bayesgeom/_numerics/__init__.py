"""One rule, one maximiser, one integrator, and the named tolerances. Knows no statistics."""
