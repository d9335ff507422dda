"""The candidate's process. For each item it prints the free space of the bin to use. An item of 0 starts afresh."""
import bisect, collections, functools, heapq, itertools, math, random, statistics  # All that a candidate can import.
import resource
import sys

CAPACITY = 100

with open('program.py') as file:
    source = file.read()
answers, sys.stdout = sys.stdout, sys.stderr
# From here on the kernel lets this process open nothing, so it cannot look up the items to come.
resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))

try:
    program = {'__name__': 'program'}
    exec(source, program)
    for item in map(int, sys.stdin):
        if item == 0:
            open_bins, chosen = collections.Counter(), 0
        else:
            fitting = sorted(free for free, count in open_bins.items() if count > 0 and free >= item)
            chosen = max(fitting + [CAPACITY], key=lambda free: program['priority'](item, free))
            open_bins[chosen] -= 1
            open_bins[chosen - item] += 1
        print(chosen, file=answers, flush=True)
except Exception as error:
    print(f'{type(error).__name__}: {error}', file=answers, flush=True)
