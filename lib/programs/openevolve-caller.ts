// The Python that stands in for OpenEvolve inside the sandbox.

export const RESULT_CLASS = `class EvaluationResult:
    def __init__(self, metrics, artifacts=None):
        self.metrics = metrics
        self.artifacts = {} if artifacts is None else artifacts

    @classmethod
    def from_dict(cls, metrics):
        return cls(metrics)

    def to_dict(self):
        return self.metrics

    def has_artifacts(self):
        return len(self.artifacts) > 0

    def get_artifact_keys(self):
        return list(self.artifacts)
`;

export const CALLER = String.raw`import json, numbers, os, shutil, sys, tempfile, traceback

HERE = os.path.dirname(os.path.abspath(__file__))
TASK = os.path.dirname(HERE)


def figures(metrics):
    return {str(name): float(value) for name, value in metrics.items()
            if isinstance(value, numbers.Real) and not isinstance(value, bool)}


def fitness(metrics, left_out):
    if 'combined_score' in metrics:
        return float(metrics['combined_score'])
    values = [value for name, value in figures(metrics).items() if name not in left_out]
    return sum(values) / len(values) if values else None


def results(evaluator, program, orders, metrics):
    """What each stage returns. The caller adds it to the metrics, on which the next stage depends."""
    if not (orders['cascade'] and hasattr(evaluator, 'evaluate_stage1')):
        yield evaluator.evaluate(program, **orders['args'])
        return
    yield evaluator.evaluate_stage1(program)
    for number, threshold in zip((2, 3), orders['thresholds']):
        stage = getattr(evaluator, 'evaluate_stage%d' % number, None)
        reached = fitness(metrics, ['error'])
        if stage is None or reached is None or not reached >= threshold:
            return
        metrics.pop('error', None)
        yield stage(program)


def verdict(orders):
    import evaluator
    program = shutil.copy(orders['slot'], tempfile.mkdtemp())
    metrics, artifacts = {}, {}
    for result in results(evaluator, program, orders, metrics):
        if hasattr(result, '__await__'):
            import asyncio
            result = asyncio.run(result)
        if not isinstance(getattr(result, 'metrics', result), dict):
            raise TypeError('the evaluator must return a dict or an EvaluationResult, not %.200r' % (result,))
        metrics.update(getattr(result, 'metrics', result))
        artifacts.update(getattr(result, 'artifacts', None) or {})
    error = metrics.pop('error') if isinstance(metrics.get('error'), str) else None
    score = fitness(metrics, orders['features'])
    if score is None and not error:
        error = 'The evaluator returned no combined_score, and no other number.'
    words = {name: value for name, value in metrics.items() if str(name) not in figures(metrics)}
    feedback = '\n'.join('%s: %s' % item for item in {**words, **artifacts}.items())
    return {'score': score, 'error': error, 'metrics': figures(metrics), 'feedback': feedback}


if __name__ == '__main__':
    sys.path.insert(1, TASK)
    os.environ['PYTHONPATH'] = os.pathsep.join(filter(None, [HERE, os.environ.get('PYTHONPATH')]))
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
`;
