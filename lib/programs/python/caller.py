"""Calls an OpenEvolve evaluator as OpenEvolve does, and prints what Skerry reads."""
from __future__ import annotations

import faulthandler
import itertools
import json
import numbers
import os
import re
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import TextIO

from skerry_apart import CANDIDATE, HOME, JOURNAL, TASK, confinement, interception

# A lone metric is the score only if its name says that more is better.
MORE_IS_BETTER = re.compile(r'((overall|total|final|mean|avg|test)_)?(score|accuracy|fitness|reward)', re.I)
# Beside a score of 0, these are how evaluators report a failure.
FAILURE_NAMES = ('error_message', 'error_type', 'exception', 'traceback', 'timeout')
# More than Skerry keeps of a text, or of their number, and far less than an evaluation may print.
MOST_CHARACTERS, MOST_TEXTS = 4000, 100


def figures(metrics: dict) -> dict[str, float]:
    return {str(name): float(value) for name, value in metrics.items()
            if isinstance(value, numbers.Real) and not isinstance(value, bool)}


def score_of(metrics: dict, orders: dict) -> float | None:
    if 'combined_score' in metrics:
        return float(metrics['combined_score'])
    names = [name for name in figures(metrics) if name not in orders['features']]
    is_clear = not orders['combines'] and len(names) == 1 and MORE_IS_BETTER.fullmatch(names[0])
    return figures(metrics)[names[0]] if is_clear else None


def passes(metrics: dict, threshold: float) -> bool:
    """Thresholds were chosen for OpenEvolve's rule, which falls back on the mean. That mean is never a score."""
    values = [value for name, value in figures(metrics).items() if name != 'error']
    if 'combined_score' in metrics:
        values = [float(metrics['combined_score'])]
    return bool(values) and sum(values) / len(values) >= threshold


def stages_of(evaluator: ModuleType, orders: dict) -> list[str]:
    """A cascade ends at the first stage that is missing, or that no threshold leads to."""
    names = ['stage1', 'stage2', 'stage3'][:1 + len(orders['thresholds'])] if orders['cascade'] else []
    return list(itertools.takewhile(lambda name: hasattr(evaluator, 'evaluate_' + name), names))


def result_of(evaluator: ModuleType, stage: str | None, program: str, orders: dict, out: TextIO) -> object:
    if stage:
        print(json.dumps({'stage': stage}), file=out, flush=True)
    if orders['seconds']:
        # It ends the process even while a library holds the interpreter, and takes no signal from the evaluator.
        faulthandler.dump_traceback_later(orders['seconds'], file=out, exit=True)
    result = getattr(evaluator, 'evaluate_' + stage)(program) if stage else evaluator.evaluate(program, **orders['args'])
    if hasattr(result, '__await__'):
        import asyncio
        result = asyncio.run(result)
    faulthandler.cancel_dump_traceback_later()
    if not isinstance(getattr(result, 'metrics', result), dict):
        raise TypeError('the evaluator must return a dict or an EvaluationResult, not %.200r' % (result,))
    return result


def text_of(value: object) -> str:
    return value.decode(errors='replace') if isinstance(value, bytes) else str(value)


def ends(value: object) -> str:
    text = text_of(value)
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS // 2] + '…' + text[-MOST_CHARACTERS // 2:]


def shortened(parts: dict) -> dict[str, str]:
    return {str(name): ends(value) for name, value in itertools.islice(parts.items(), MOST_TEXTS)}


def reported_error(metrics: dict, artifacts: dict) -> str | None:
    """A number named `error` is a measurement."""
    for source in (metrics, artifacts):
        if 'error' not in figures(source) and source.get('error'):
            return text_of(source.pop('error'))
    return None


def swallowed_error(score: float | None, words: dict) -> str | None:
    """An evaluator that catches a failure and gives 0 would rank it above every negative score."""
    events = []
    if os.path.exists(JOURNAL):
        with open(JOURNAL) as journal:
            events = [json.loads(line) for line in journal]
    fates = dict(reversed(events))
    if 'unloadable' in fates and 'loaded' not in fates:
        return fates['unloadable']
    if score:
        return None
    if 'raised' in fates and 'returned' not in fates:
        return fates['raised']
    return next(('%s: %s' % (name, text_of(words[name])) for name in FAILURE_NAMES if words.get(name)), None)


def keep_apart() -> None:
    if os.path.exists(CANDIDATE):
        confinement.version()
        interception.install()


def verdict(orders: dict, out: TextIO) -> dict:
    keep_apart()
    import evaluator
    program = shutil.copy(orders['slot'], tempfile.mkdtemp())
    metrics, artifacts, error, stop, stages = {}, {}, None, '', stages_of(evaluator, orders)
    for done, stage in enumerate(stages or [None], 1):
        result = result_of(evaluator, stage, program, orders, out)
        metrics.update(getattr(result, 'metrics', result))
        artifacts.update(getattr(result, 'artifacts', None) or {})
        error = reported_error(metrics, artifacts)
        if error or done >= len(stages):
            break
        if not passes(metrics, orders['thresholds'][done - 1]):
            stop = 'It was stopped after %s, under the threshold of %g.' % (stage, orders['thresholds'][done - 1])
            break
    score, measured = score_of(metrics, orders), figures(metrics)
    words = {**{name: value for name, value in metrics.items() if str(name) not in measured}, **artifacts}
    error = error or swallowed_error(score, words)
    if score is None and not error:
        error = ('The evaluator returned no combined_score, and its metrics (%s) do not say which program is better. '
                 'Have it return a combined_score that rises as a program improves.' % (', '.join(measured) or 'none'))
    left = {'stages_left': len(stages) - done} if stop else {}
    return {'score': score, 'error': error and ends(error), 'metrics': {**left, **measured}, 'feedback': stop,
            'artifacts': shortened(words)}


def prepare() -> None:
    sys.path.insert(1, TASK)
    os.environ['PYTHONPATH'] = os.pathsep.join(filter(None, [HOME, os.environ.get('PYTHONPATH')]))
    # The evaluator's bytecode would show the candidate what its source holds.
    os.environ['PYTHONDONTWRITEBYTECODE'] = '1'
    sys.dont_write_bytecode = True


def report(orders: dict, judge: Callable[[dict, TextIO], dict] = verdict) -> None:
    # Whatever else is printed goes to standard error.
    out = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)
    status = 0
    try:
        print(json.dumps(judge(orders, out)), file=out, flush=True)
    except BaseException:
        traceback.print_exc()
        status = 1
    # An evaluator that gave up on a candidate's thread would wait for it at a normal exit.
    os._exit(status)


if __name__ == '__main__':
    prepare()
    report(json.loads(sys.argv.pop()))
