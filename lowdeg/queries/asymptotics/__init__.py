"""Growth exponents and phase boundaries under power-law scalings."""
