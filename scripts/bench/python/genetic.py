"""Searches with Operon for so many seconds on every core, and scores its pick on the test files."""

import json
import sys
import time

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

job = json.load(sys.stdin)


def read(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def nmse(path):
    inputs, target = read(path)
    error = np.mean((search.predict(inputs) - target) ** 2) / np.var(target)
    return float(error) if np.isfinite(error) else None


search = SymbolicRegressor(
    allowed_symbols="add,sub,mul,div,exp,log,sin,cos,tanh,sqrt,square,abs,constant,variable",
    objectives=["r2", "length"],
    max_length=40,
    optimizer="lm",
    optimizer_iterations=5,
    model_selection_criterion="bayesian_information_criterion",
    # Only the time ends the search.
    generations=10**6,
    max_evaluations=10**12,
    max_time=job["seconds"],
    n_threads=job["threads"],
    random_state=job["seed"],
)
began = time.perf_counter()
search.fit(*read(job["table"]))
print(json.dumps({"seconds": time.perf_counter() - began, "errors": [nmse(path) for path in job["test"]]}))
