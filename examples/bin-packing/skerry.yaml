description: |
  Items of size 1 to 100, mostly 20 to 60, arrive one by one and go into bins of size 100. The Python function
  priority(item, free) rates a bin with that much free space, and the item goes into the bin with the highest rating.
  Use as few bins as possible.

  Only bins that have room are rated, and an empty bin (free == 100) is always among them. An item is never moved.
  An instance has 1,000 items, whose sizes are rounded from a Weibull distribution of scale 45 and shape 3. The
  evaluator's figure is the bins used beyond the lower bound, total size / 100, in percent. The starting program is
  best fit.

  The program can open no file, and can import only bisect, collections, functools, heapq, itertools, math, random
  and statistics.
program: program.py
evaluate: python3 evaluate.py instances.json
heldOut:
  evaluate: python3 evaluate.py held-out.json
  files: [held-out.json]
minimize: true
evalTimeout: 30
