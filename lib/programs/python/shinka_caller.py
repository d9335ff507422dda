"""Runs a ShinkaEvolve evaluator as a script, and prints the part of its results that a model may see."""
from __future__ import annotations

import filecmp
import json
import os
import shutil
import sys
import tempfile
import traceback
import types

import caller
from skerry_apart import EVALUATOR, START

RESULTS = ('correct.json', 'metrics.json')


def run_script(arguments: list[str]) -> str | None:
    """Gives how the evaluator failed, if it did."""
    sys.argv = [EVALUATOR, *arguments]
    script = sys.modules['__main__'] = types.ModuleType('__main__')
    script.__file__ = EVALUATOR
    try:
        with open(EVALUATOR, 'rb') as file:
            exec(compile(file.read(), EVALUATOR, 'exec'), vars(script))
    except SystemExit as exit:
        if exit.code not in (0, None):
            return 'The evaluator ended with sys.exit(%r).' % (exit.code,)
    except Exception as failure:
        traceback.print_exc()
        return ''.join(traceback.format_exception(type(failure), failure, None, limit=0))
    return None


def read_results(folder: str) -> list[dict] | None:
    """Nothing, if one is missing or was handed over by the program, which is told the folder's name."""
    stand_in = getattr(sys.modules.get('skerry_apart.stand_in'), 'current', None)
    results = []
    for path in (os.path.join(folder, name) for name in RESULTS):
        if not os.path.isfile(path) or (stand_in and path in stand_in.made_paths):
            return None
        with open(path) as file:
            results.append(json.load(file))
    return results


def verdict(orders: dict, _: object) -> dict:
    caller.keep_apart()
    folder = tempfile.mkdtemp()
    program = shutil.copy(orders['slot'], os.path.join(folder, 'main' + os.path.splitext(orders['slot'])[1]))
    results_dir = os.path.join(folder, 'results')
    os.mkdir(results_dir)
    # Evaluators print their private metrics. Only the user is told why the starting program fails.
    is_start, stderr = filecmp.cmp(program, START, shallow=False), os.dup(2)
    if not is_start:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    failure = run_script(['--program_path', program, '--results_dir', results_dir, *orders['args']])
    os.dup2(stderr, 2)
    results = read_results(results_dir)
    if results is None:
        failure = failure or 'The evaluator did not write %s and %s to its --results_dir.' % RESULTS
        if is_start:
            print(failure, file=sys.stderr)
            os._exit(1)
        return {'error': failure}
    correctness, metrics = results
    score, feedback = metrics.get('combined_score'), metrics.get('text_feedback') or ''
    if not correctness.get('correct'):
        failure = correctness.get('error') or 'The evaluator found the program incorrect.'
    elif score is None:
        failure = 'The evaluator wrote no combined_score to metrics.json.'
    public = metrics.get('public') if isinstance(metrics.get('public'), dict) else {}
    measured = caller.figures(public)
    words = {name: value for name, value in public.items() if name not in measured}
    feedback = '\n'.join(map(str, feedback)) if isinstance(feedback, list) else feedback
    return {'score': score, 'error': failure and caller.ends(failure), 'metrics': measured, 'feedback': caller.ends(feedback),
            'artifacts': caller.shortened(words)}


if __name__ == '__main__':
    caller.prepare()
    caller.report(json.loads(sys.argv.pop()), verdict)
