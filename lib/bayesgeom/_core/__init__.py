"""Reading input, compiling formulas, and the regions in which they hold."""
