"""Marginal likelihoods found without the package: closed forms and quadrature."""

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

LEVELS = 6


def family_data(entry, rows=48):
    """Unbalanced, with an uncentred predictor of few values, so that rows collapse."""
    rng = np.random.default_rng(5)
    d = pd.DataFrame({"x": rng.choice([1.0, 2, 4], rows), "w": rng.choice([0.5, 1, 2], rows)})
    d["g"] = np.r_[range(LEVELS), rng.choice(LEVELS, rows - LEVELS, p=np.arange(1, 7) / 21)]
    eta = (0.6 * (d.x - 2) + rng.normal(0, 0.5, LEVELS)[d.g]).to_numpy()
    if not entry.family.has_trials:
        return d.assign(**{entry.column: entry.simulate(rng, eta)})
    trials = sum(pd.get_dummies(entry.simulate(rng, eta)).to_numpy(int) for _ in range(3))
    return d.assign(n=3, **{f"k{k + 1}": column for k, column in enumerate(trials.T[::-1])})


def log_integral(log_density, start, points=256):
    """Integrate over a few unbounded dimensions, on scrambled Sobol points around the mode.

    Return the log, and its standard error over the scramblings.
    """
    mode = optimize.minimize(lambda at: -log_density(at), start).x
    steps = 1e-3 * np.eye(len(mode))
    curvature = [
        [
            sum(-s * t * log_density(mode + s * a + t * b) for s in (1, -1) for t in (1, -1))
            for b in steps
        ]
        for a in steps
    ]
    root = np.linalg.cholesky(np.linalg.inv(np.array(curvature) / 4e-6))
    law, logs = stats.t(6), []
    for seed in range(97):
        if len(logs) >= 6 and stats.sem(logs) < 0.007:
            break
        noise = law.ppf(stats.qmc.Sobol(len(mode), seed=seed).random(points))
        at = mode + noise @ root.T
        with np.errstate(all="ignore"):
            values = np.array([log_density(one) for one in at])
        weights = np.nan_to_num(values, nan=-np.inf) - law.logpdf(noise).sum(axis=1)
        if seed:
            logs.append(special.logsumexp(weights) - np.log(points) + np.log(np.diag(root)).sum())
        else:  # The first set only moves the points to the mean, and gives them the right spread.
            shares = special.softmax(weights)
            mode, root = shares @ at, np.linalg.cholesky(np.cov(at.T, aweights=shares))
    return special.logsumexp(logs) - np.log(len(logs)), stats.sem(logs)


def normal_model(y, X, centres, scales, sigma=1.0):
    """The marginal likelihood of a regression with independent normal priors and a known SD."""
    root = np.asarray(X, dtype=float) * scales / sigma
    residuals = (
        np.asarray(y) - np.asarray(X, dtype=float) @ (centres * np.ones(root.shape[1]))
    ) / sigma
    stacked = np.vstack([root, np.eye(root.shape[1])])
    target = np.append(residuals, np.zeros(root.shape[1]))
    q, r = np.linalg.qr(stacked)
    squares = np.sum((target - q @ (q.T @ target)) ** 2)
    return -(squares + len(y) * np.log(2 * np.pi * sigma**2)) / 2 - np.log(np.abs(np.diag(r))).sum()


def assert_agrees(found, log, error=0.0):
    """Four standard errors, and never more than the 0.05 that is promised."""
    assert found.error < 0.03
    assert error < 0.01
    assert abs(found.log - log) < min(4 * np.hypot(found.error, error) + 1e-3, 0.05)
