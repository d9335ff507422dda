description: |
  Place 26 circles in the unit square, with no overlap, so that the sum of their radii is as large as possible. The
  Python function circles() returns a list of 26 (x, y, radius). with_radii(centres) makes that list from 26 (x, y).

  The circles may differ in size. They are checked in exact arithmetic, with no tolerance, so shrink the result of a
  numerical optimiser by a hair. NumPy and SciPy may be used if they are installed. Seed any randomness.
program: program.py
evaluate: python3 evaluate.py
evalTimeout: 60
