"""Small policies for planar reach, learned from demonstrations, in NumPy alone."""
