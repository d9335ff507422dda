"""The checker. It keeps the bins itself, and sends the candidate's process one item at a time."""
import collections
import json
import math
import random
import subprocess
import sys

CAPACITY = 100


def generate(seed, instances, items):
    draw = random.Random(seed)
    size = lambda: min(CAPACITY, max(1, round(draw.weibullvariate(45, 3))))
    return [[size() for _ in range(items)] for _ in range(instances)]


def ask(candidate, item):
    print(item, file=candidate.stdin, flush=True)
    answer = candidate.stdout.readline().strip()
    if not answer.isdecimal():
        raise ValueError(answer or 'The program ended without an answer.')
    return int(answer)


def pack(candidate, items):
    """How many bins end with each amount of free space."""
    bins = collections.Counter()
    ask(candidate, 0)
    for item in items:
        free = ask(candidate, item)
        if free < item or not (free == CAPACITY or bins[free] > 0):
            raise ValueError(f'No bin with {free} free can take an item of {item}.')
        if free < CAPACITY:
            bins[free] -= 1
        bins[free - item] += 1
    return bins


def verdict(candidate, instances):
    bins = sum((pack(candidate, items) for items in instances), collections.Counter())
    used = sum(bins.values())
    bound = sum(math.ceil(sum(items) / CAPACITY) for items in instances)
    ending = lambda low, high: sum(count for free, count in bins.items() if low <= free <= high)
    return {
        'score': 100 * (used - bound) / bound,
        'metrics': {'bins': used, 'lower_bound': bound},
        'feedback': f'It used {used} bins. {ending(0, 0)} ended full, {ending(1, 4)} with 1 to 4 free, '
                    f'{ending(5, 19)} with 5 to 19, and {ending(20, CAPACITY)} with more.',
    }


with open(sys.argv[1]) as file:
    instances = generate(**json.load(file))
candidate = subprocess.Popen([sys.executable, 'runner.py'], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
try:
    result = verdict(candidate, instances)
except ValueError as error:
    result = {'error': str(error)}
finally:
    candidate.kill()
print(json.dumps(result))
