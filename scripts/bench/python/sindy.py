"""Fits PySINDy with its defaults and then over a grid of its usual settings, and prints each model's rates as formulas."""

import itertools
import json
import sys
import warnings

import numpy as np
import pysindy as ps

warnings.simplefilter("ignore")
job = json.load(sys.stdin)
times, states = np.array(job["times"]), np.array(job["states"]).T
# The weak form places its windows at random.
np.random.seed(0)

libraries = [
    lambda: ps.PolynomialLibrary(degree=1),
    lambda: ps.PolynomialLibrary(degree=2),
    lambda: ps.PolynomialLibrary(degree=3),
    lambda: ps.PolynomialLibrary(degree=2) + ps.FourierLibrary(),
]
thresholds = [0.001, 0.01, 0.05, 0.1, 0.2, 0.5]


def regressions(library):
    """The terms and what they are regressed on: by differences, by smoothed differences, and in the weak form."""
    terms = np.asarray(library.fit_transform(states))
    yield terms, ps.FiniteDifference()(states, times)
    smoother = ps.SmoothedFiniteDifference(smoother_kws={"window_length": 11})
    slopes = smoother(states, times)
    yield np.asarray(library.transform(smoother.smoothed_x_)), slopes
    weak = ps.WeakPDELibrary(function_library=library, spatiotemporal_grid=times)
    yield np.asarray(weak.fit_transform(states)), weak.convert_u_dot_integral(states)


def described(coefficients, library):
    names = [name.replace(" ", "*") for name in library.get_feature_names()]
    rates = [" + ".join(f"{c}*{name}" for c, name in zip(row, names) if c) or "0" for row in coefficients]
    return {"rates": rates, "terms": int(np.count_nonzero(coefficients))}


plain = ps.SINDy().fit(states, t=times)
models = [described(plain.coefficients(), plain)]
for library in (make() for make in libraries):
    for (terms, slopes), threshold in itertools.product(regressions(library), thresholds):
        models.append(described(ps.STLSQ(threshold).fit(terms, np.asarray(slopes)).coef_, library))
print(json.dumps(models))
