description: |
  A cache of 64 entries serves the requests of three services, whose habits are not known. Write the Python class
  Policy, so that as many requests as possible are hits. The evaluator's figure is the mean hit rate, in percent.

  Policy() is made afresh for each service. seen(key, hit) is called for every request, with a whole number as the key.
  After a miss on a full cache, victim(keys) gets the set of cached keys and the new one, and returns the one to drop.
  A service makes 6,000 requests. Use only the standard library, and open no file.
program: program.py
evaluate: python3 evaluate.py
evalTimeout: 10
