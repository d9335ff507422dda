"""Takes the arguments of ShinkaEvolve's helpers, and writes the files that they write."""
from __future__ import annotations

import importlib.util
import json
import math
import os
import sys
import time
import traceback
from types import ModuleType
from typing import Any, Callable

# An evaluator may read these from what it gets back, even after a failure.
AFTER_FAILURE = {'combined_score': 0.0, 'execution_time_mean': 0.0, 'execution_time_std': 0.0, 'num_successful_runs': 0,
                 'num_valid_runs': 0, 'num_invalid_runs': 0, 'all_validation_errors': []}


def load_program(program_path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location('program', program_path)
    sys.modules['program'] = program = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(program)
    return program


def save_json_results(results_dir: str, metrics: dict, correct: bool, error: str | None = None, verbose: bool = True) -> None:
    os.makedirs(results_dir, exist_ok=True)
    for name, content in (('metrics.json', metrics), ('correct.json', {'correct': correct, 'error': error})):
        with open(os.path.join(results_dir, name), 'w') as file:
            json.dump(content, file, default=lambda value: value.tolist() if hasattr(value, 'tolist') else str(value))


def run_shinka_eval(program_path: str, results_dir: str, experiment_fn_name: str, num_runs: int,
                    get_experiment_kwargs: Callable[[int], dict] | None = None,
                    aggregate_metrics_fn: Callable[[list], dict] | None = None,
                    validate_fn: Callable[[Any], tuple] | None = None, *_: Any, **named: Any) -> tuple[dict, bool, str | None]:
    """Every run is made, one after another, and nothing is plotted. So the arguments for those have no effect."""
    results, seconds, complaints = [], [], []
    try:
        experiment = getattr(load_program(program_path), experiment_fn_name)
        for index in range(num_runs):
            arguments = get_experiment_kwargs(index) if get_experiment_kwargs else {'seed': index + 1}
            start = time.perf_counter()
            results.append(experiment(**arguments))
            seconds.append(time.perf_counter() - start)
            is_valid, complaint = validate_fn(results[-1]) if validate_fn else (True, None)
            if not is_valid:
                complaints.append(complaint)
        metrics = aggregate_metrics_fn(results) if aggregate_metrics_fn else {'num_successful_runs': len(results)}
        metrics.pop('extra_data', None)
        mean = sum(seconds) / max(1, num_runs)
        metrics['execution_time_mean'] = mean
        metrics['execution_time_std'] = math.sqrt(sum((each - mean) ** 2 for each in seconds) / max(1, num_runs))
        if validate_fn:
            metrics.update(num_valid_runs=num_runs - len(complaints), num_invalid_runs=len(complaints),
                           all_validation_errors=list(dict.fromkeys(filter(None, complaints))))
        error = None if math.isfinite(metrics.get('combined_score', 0)) else 'The combined_score is not a finite number.'
    except (Exception, SystemExit) as failure:
        metrics = {**AFTER_FAILURE, **(named.get('default_metrics_on_error') or {})}
        # The evaluator's own lines may hold its answers.
        error = ''.join(traceback.format_exception(type(failure), failure, None, limit=0)).strip()
    if complaints:
        # A result that is not valid is the likely cause of any later failure.
        error = 'Validation failed: %s' % next(filter(None, complaints), 'no reason was given')
    save_json_results(results_dir, metrics, error is None, error)
    return metrics, error is None, error
