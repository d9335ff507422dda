"""The checker. The candidate's process only names circles, and each float is then taken as the fraction that it is."""
import itertools
import json
import subprocess
import sys
from fractions import Fraction

COUNT = 26
RUNNER = '''
import json, program
circles = [[float(number) for number in circle] for circle in program.circles()]
print('\\n' + json.dumps(circles))
'''


def circles_of_candidate():
    child = subprocess.run([sys.executable, '-c', RUNNER], capture_output=True, text=True)
    if child.returncode != 0:
        raise ValueError('\n'.join(reversed(child.stderr.strip().splitlines()[-4:])) or 'The program was ended.')
    return [[Fraction(number) for number in circle] for circle in json.loads(child.stdout.splitlines()[-1])]


def check(circles):
    if len(circles) != COUNT or any(len(circle) != 3 for circle in circles):
        raise ValueError(f'There must be {COUNT} circles, each (x, y, radius), and there are {len(circles)}.')
    for index, (x, y, radius) in enumerate(circles):
        if not 0 < radius <= min(x, y, 1 - x, 1 - y):
            raise ValueError(f'Circle {index}, at ({float(x):.4g}, {float(y):.4g}), leaves the square or has no size.')
    for (i, (x, y, r)), (j, (u, v, s)) in itertools.combinations(enumerate(circles), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
            raise ValueError(f'Circles {i} and {j} overlap.')


try:
    circles = circles_of_candidate()
    check(circles)
    radii = [radius for _, _, radius in circles]
    result = {
        'score': float(sum(radii)),
        'metrics': {'smallest': float(min(radii)), 'largest': float(max(radii))},
        'feedback': f'The radii add up to {float(sum(radii)):.9f}.',
    }
except (ValueError, OverflowError, IndexError, TypeError) as error:
    result = {'error': str(error)}
print(json.dumps(result))
