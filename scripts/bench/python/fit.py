"""Fits one of the benchmark's own formulas with SciPy, in three ways. Each keeps SciPy's defaults."""

import json
import sys
import time

import numpy as np
from scipy.optimize import least_squares, minimize

job = json.load(sys.stdin)
inputs = {name: np.array(values) for name, values in job["inputs"].items()}
target = np.array(job["target"])
start = np.array(list(job["start"].values()))
equation = eval(f"lambda {', '.join(job['start'])}: {job['formula']}", {**vars(np), **inputs})


def residuals(constants):
    return equation(*constants) - target


def loss(constants):
    return np.mean(residuals(constants) ** 2)


def measure(fit):
    times = []
    while len(times) < 3 or sum(times) < job["seconds"]:
        began = time.perf_counter()
        result = fit()
        times.append(time.perf_counter() - began)
    return {"seconds": np.median(times), "mse": min(sys.float_info.max, loss(result.x))}


fits = {
    "bfgs": lambda: minimize(loss, start, method="BFGS"),
    "trf": lambda: least_squares(residuals, start),
    "lm": lambda: least_squares(residuals, start, method="lm"),
}
with np.errstate(all="ignore"):
    print(json.dumps({name: measure(fit) for name, fit in fits.items()}))
