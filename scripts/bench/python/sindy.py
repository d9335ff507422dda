"""Fits PySINDy over a grid of its usual settings, and prints each model's rates as formulas."""

import itertools
import json
import sys
import warnings

import numpy as np
import pysindy as ps

warnings.simplefilter("ignore")
job = json.load(sys.stdin)
times, states = np.array(job["times"]), np.array(job["states"]).T

libraries = [
    lambda: ps.PolynomialLibrary(degree=1),
    lambda: ps.PolynomialLibrary(degree=2),
    lambda: ps.PolynomialLibrary(degree=3),
    lambda: ps.PolynomialLibrary(degree=2) + ps.FourierLibrary(),
]
derivatives = [ps.FiniteDifference, lambda: ps.SmoothedFiniteDifference(smoother_kws={"window_length": 11})]
thresholds = [0.001, 0.01, 0.05, 0.1, 0.2, 0.5]

models = []
for library, derivative, threshold in itertools.product(libraries, derivatives, thresholds):
    model = ps.SINDy(optimizer=ps.STLSQ(threshold), feature_library=library(), differentiation_method=derivative())
    model.fit(states, t=times)
    terms = [name.replace(" ", "*") for name in model.get_feature_names()]
    rates = [" + ".join(f"{c}*{term}" for c, term in zip(row, terms) if c) or "0" for row in model.coefficients()]
    models.append({"rates": rates, "terms": int(np.count_nonzero(model.coefficients()))})
print(json.dumps(models))
