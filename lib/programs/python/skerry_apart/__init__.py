"""Runs a candidate apart from the evaluator that loads it. docs/openevolve.md says what is held and what is not."""
import os

HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
TASK = os.path.dirname(HOME)
CANDIDATE = os.path.join(HOME, 'candidate.py')
START = os.path.join(TASK, 'initial_program.py')
# How the candidate fared, a line for each event, from whichever process loaded it.
JOURNAL = '/tmp/.skerry-journal'
