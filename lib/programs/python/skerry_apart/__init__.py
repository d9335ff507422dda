"""Runs a candidate apart from the evaluator that loads it. docs/openevolve.md says what is held and what is not."""
import json
import os

HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
TASK = os.path.dirname(HOME)
CANDIDATE = os.path.join(HOME, 'candidate.py')
NAMES = {'evaluator': 'evaluator.py', 'start': 'initial_program.py'}
# A folder that is not OpenEvolve's has other names.
if os.path.exists(os.path.join(HOME, 'names.json')):
    with open(os.path.join(HOME, 'names.json'), 'rb') as file:
        NAMES = json.load(file)
EVALUATOR, START = (os.path.join(TASK, NAMES[name]) for name in ('evaluator', 'start'))
EVALUATOR_MODULE = os.path.splitext(NAMES['evaluator'])[0]
# How the candidate fared, a line for each event, from whichever process loaded it.
JOURNAL = '/tmp/.skerry-journal'
