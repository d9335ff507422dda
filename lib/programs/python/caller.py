"""Calls an OpenEvolve evaluator as OpenEvolve does, and prints what Skerry reads."""
from __future__ import annotations

import json
import numbers
import os
import re
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from types import ModuleType

from skerry_apart import CANDIDATE, HOME, JOURNAL, TASK, confinement, interception

# A lone metric is the score only if its name says that more is better.
MORE_IS_BETTER = re.compile(r'((overall|total|final|mean|avg|test)_)?(score|accuracy|fitness|reward)', re.I)
# Beside a score of 0, these are how evaluators report a failure.
FAILURE_NAMES = ('error_message', 'error_type', 'exception', 'traceback', 'timeout')
# Under the 2,000 characters of feedback that Skerry keeps.
MOST_FEEDBACK = 1900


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


def results(evaluator: ModuleType, program: str, orders: dict, metrics: dict) -> Iterator[object]:
    """What each stage returns. The caller adds it to the metrics, on which the next stage depends."""
    if not (orders['cascade'] and hasattr(evaluator, 'evaluate_stage1')):
        yield evaluator.evaluate(program, **orders['args'])
        return
    yield evaluator.evaluate_stage1(program)
    for number, threshold in zip((2, 3), orders['thresholds']):
        stage = getattr(evaluator, 'evaluate_stage%d' % number, None)
        if stage is None or not passes(metrics, threshold):
            return
        yield stage(program)


def text_of(value: object) -> str:
    return value.decode(errors='replace') if isinstance(value, bytes) else str(value)


def shared_out(parts: dict) -> str:
    """Short parts are whole, and the long ones share what is left. Each keeps its start and its end."""
    lines = {name: '%s: %s' % (name, text_of(value)) for name, value in parts.items()}
    room = MOST_FEEDBACK
    for done, name in enumerate(sorted(lines, key=lambda name: len(lines[name]))):
        share, line = max(4, room // (len(lines) - done) - 1), lines[name]
        if len(line) > share:
            lines[name] = line[:share - share // 3 - 1] + '…' + line[-(share // 3):]
        room -= len(lines[name]) + 1
    return '\n'.join(lines.values())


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


def verdict(orders: dict) -> dict:
    if os.path.exists(CANDIDATE):
        confinement.version()
        interception.install()
    import evaluator
    program = shutil.copy(orders['slot'], tempfile.mkdtemp())
    metrics, artifacts, error = {}, {}, None
    for result in results(evaluator, program, orders, metrics):
        if hasattr(result, '__await__'):
            import asyncio
            result = asyncio.run(result)
        if not isinstance(getattr(result, 'metrics', result), dict):
            raise TypeError('the evaluator must return a dict or an EvaluationResult, not %.200r' % (result,))
        metrics.update(getattr(result, 'metrics', result))
        artifacts.update(getattr(result, 'artifacts', None) or {})
        error = reported_error(metrics, artifacts)
        if error:
            break
    score, measured = score_of(metrics, orders), figures(metrics)
    words = {**{name: value for name, value in metrics.items() if str(name) not in measured}, **artifacts}
    error = error or swallowed_error(score, words)
    if score is None and not error:
        error = ('The evaluator returned no combined_score, and its metrics (%s) do not say which program is better. '
                 'Have it return a combined_score that rises as a program improves.' % (', '.join(measured) or 'none'))
    return {'score': score, 'error': error, 'metrics': measured, 'feedback': shared_out(words)}


def main() -> None:
    sys.path.insert(1, TASK)
    os.environ['PYTHONPATH'] = os.pathsep.join(filter(None, [HOME, os.environ.get('PYTHONPATH')]))
    # The evaluator's bytecode would show the candidate what its source holds.
    os.environ['PYTHONDONTWRITEBYTECODE'] = '1'
    sys.dont_write_bytecode = True
    orders = json.loads(sys.argv.pop())
    # Whatever else is printed goes to standard error.
    out = os.fdopen(os.dup(1), 'w')
    os.dup2(2, 1)
    status = 0
    try:
        print(json.dumps(verdict(orders)), file=out, flush=True)
    except BaseException:
        traceback.print_exc()
        status = 1
    # An evaluator that gave up on a candidate's thread would wait for it at a normal exit.
    os._exit(status)


if __name__ == '__main__':
    main()
