"""The series of the key lemma, with its block sums, tail bounds and infinite sum."""
