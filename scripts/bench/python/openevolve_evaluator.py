"""Lets OpenEvolve run the Skerry task in the folder `task`, and see its metrics and feedback."""
import json
import pathlib
import shutil
import subprocess
import tempfile

import yaml
from openevolve.evaluation_result import EvaluationResult

FOLDER = pathlib.Path('task').resolve()
TASK = yaml.safe_load((FOLDER / 'skerry.yaml').read_text())
# OpenEvolve maximises, and takes a failure's score for a real one.
SIGN, FAILED = -1 if TASK.get('minimize') else 1, -1000.0


def evaluate(path: str) -> EvaluationResult:
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(FOLDER, copy, dirs_exist_ok=True)
        shutil.copy(path, pathlib.Path(copy, TASK['program']))
        command = ['timeout', '-s', 'KILL', str(TASK['evalTimeout']), 'sh', '-c', TASK['evaluate']]
        ended = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    if ended.returncode == 0:
        result = json.loads(ended.stdout.splitlines()[-1])
    else:
        result = {'error': ended.stderr[-2000:] or 'The evaluation ran out of time.'}
    if 'error' in result:
        return EvaluationResult({'combined_score': FAILED}, {'error': result['error']})
    metrics = {**result.get('metrics', {}), 'combined_score': SIGN * result['score']}
    return EvaluationResult(metrics, {'feedback': result.get('feedback', '')})
