import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslogit as bl
from bayeslogit.evidence import bridge
from tests.evidence.exact import LEVELS, assert_agrees, family_data, log_integral, normal_model
from tests.family_entries import BRIEF, ENTRIES, WITH_ZEROS
from tests.handmade import made_up_fit
from tests.program_cases import experiment

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.DataWarning")
NORMAL = bl.prior("normal(0, 1)")


def marginal(formula, data, seed=1, **options):
    """The fit's own draws play no part, so none are sampled."""
    fit = made_up_fit(formula, data, **options)
    fit.settings = bl.fit.fitting.Settings(seed=seed, progress=False)
    return fit.marginal_likelihood()


def by_quadrature(entry, model, d, grouped):
    """Integrate each level's effects on a grid, and then the population's parameters."""
    response, free = model.response, [p for p in entry.family.auxiliary if p.fixed is None]
    predictors, cuts = len(model.main), len(model.threshold_names)
    nodes, weights = special.roots_hermitenorm((31 if predictors == 1 else 7) if grouped else 1)
    nodes = np.array(list(itertools.product(nodes, repeat=predictors)))
    weights = np.prod(list(itertools.product(weights / weights.sum(), repeat=predictors)), axis=1)
    y, members = np.concatenate([response.y] * len(nodes)), np.eye(LEVELS)[d.g] * d[["w"]].values
    trials = None if response.trials is None else np.tile(response.trials, len(nodes))
    known = {name: np.tile(values, len(nodes)) for name, values in response.known.items()}
    x = (d.x - d.x.mean()).to_numpy()[:, None]
    sizes = np.cumsum([cuts or predictors, predictors, predictors * grouped])
    laws = [stats.norm(entry.values[one.name], scale_of(entry, one)) for one in free]
    ranges = [law.cdf(one.bounds) for law, one in zip(laws, free, strict=True)]

    def log_density(at):
        """The SDs and the family's parameters come as normal scores of their truncated priors."""
        levels, slopes, sds, others = np.split(at, sizes)
        total, thresholds = stats.norm.logpdf(np.r_[slopes, sds, others]).sum(), None
        if cuts and not entry.family.is_cumulative:
            thresholds = levels
        elif cuts:
            total += levels[1:].sum() + special.gammaln(cuts + 1)
            levels = thresholds = np.cumsum(np.r_[levels[0], np.exp(levels[1:])])
        total += stats.t.logpdf(levels, 4, 0.3, 2).sum()
        sds = -0.5 * special.ndtri(special.ndtr(-sds) / 2) if grouped else 0
        values = {one.name: one.fixed for one in entry.family.auxiliary}
        for one, score, law, ends in zip(free, others, laws, ranges, strict=True):
            values[one.name] = law.ppf(np.interp(special.ndtr(score), [0, 1], ends))
        eta = ((0 if cuts else levels) + x * slopes + (nodes * sds)[:, None]).reshape(len(y), -1)
        eta = eta if entry.family.response.eta_by_category else eta[:, 0]
        rows = entry.log_density(y, model.link.name, eta, values, thresholds, trials, known)
        by_level = np.fmax(rows, -1e4).reshape(len(nodes), -1) @ members
        return total + special.logsumexp(by_level, axis=0, b=weights[:, None]).sum()

    return log_integral(log_density, np.zeros(sizes[-1] + len(free)))


def scale_of(entry, parameter):
    return max(abs(entry.values[parameter.name]) * 0.4, 0.02)


@pytest.mark.parametrize(
    ("entry", "grouped"),
    [
        pytest.param(entry, grouped, id=f"{entry.id}-{'grouped' if grouped else 'plain'}")
        for entry in (*ENTRIES, *WITH_ZEROS[:: 3 if BRIEF else 1])
        for grouped in (False, True)[: 1 if entry.is_brief else 2]
    ],
)
def test_every_family_agrees_with_quadrature(entry, grouped):
    d = family_data(entry)
    priors = [bl.prior("student_t(4, 0.3, 2)", "Intercept"), bl.prior("normal(0, 1)")]
    priors += [
        bl.prior(f"normal({entry.values[one.name]}, {scale_of(entry, one)})", one.name)
        for one in entry.family.auxiliary
        if one.fixed is None
    ]
    formula = f"{entry.left('weights(w)')} ~ x"
    if grouped:
        formula, priors = f"{formula} + (1|g)", [*priors, bl.prior("normal(0, 0.5)", "sd")]
    options = {"family": entry.family.name, "prior": priors}
    model = bl.Model(formula, d, **options).checked
    assert_agrees(marginal(formula, d, **options), *by_quadrature(entry, model, d, grouped))


def test_a_regression_in_raw_units_agrees_with_its_closed_form():
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"year": rng.integers(1990, 2000, 5000), "f": rng.choice(list("abc"), 5000)})
    d["y"] = 6e5 + 20 * (d.year - 1995) + rng.normal(0, 3000, 5000)
    priors = [bl.prior("normal(6e5, 1e4)", "Intercept"), bl.prior("normal(0, 100)")]
    X = np.c_[d.year, d.f == "b", d.f == "c"]
    exact = normal_model(
        d.y, np.c_[np.ones(5000), X - X.mean(0)], [6e5, 0, 0, 0], [1e4, 100, 100, 100], 3000
    )
    assert_agrees(marginal(["y ~ year + f", "sigma = 3000"], d, prior=priors), exact)


def crossed():
    d = experiment(90)
    d = d.assign(y=(d.real - 50) / 4)
    priors = [bl.prior("normal(0, 2)", name) for name in ("Intercept", "b", "sigma")]
    priors += [bl.prior("normal(0.3, 1)", "sd"), bl.prior("lkj(2)", "cor")]
    return "y ~ x + (x|g) + (1|k)", d, priors


@pytest.fixture(scope="module")
def crossed_exactly():
    """All effects and coefficients integrate out, leaving three SDs, sigma and a correlation."""
    _, d, _ = crossed()
    X, Z = np.c_[np.ones(len(d)), d.x - d.x.mean()], np.c_[np.ones(len(d)), d.x]
    same_g, same_k = (d[name].values == d[name].values[:, None] for name in "gk")
    sd_prior = stats.truncnorm(-0.3, np.inf, 0.3)

    def log_density(at):
        (*sds, sigma), cor = np.exp(at[:4]), np.tanh(at[4])
        block = np.outer(sds[:2], sds[:2]) * [[1, cor], [cor, 1]]
        V = 4 * X @ X.T + same_g * (Z @ block @ Z.T) + same_k * sds[2] ** 2
        V += sigma**2 * np.eye(len(d))
        total = -(np.linalg.slogdet(2 * np.pi * V)[1] + d.y @ np.linalg.solve(V, d.y)) / 2
        total += sd_prior.logpdf(sds).sum() + stats.halfnorm.logpdf(sigma, scale=2) + at[:4].sum()
        return total + np.log(0.75 * (1 - cor**2) ** 2)

    return log_integral(log_density, np.zeros(5), points=1024)


def test_crossed_and_correlated_effects_agree_and_the_error_is_the_spread(crossed_exactly):
    formula, d, priors = crossed()
    found = [marginal(formula, d, seed, prior=priors) for seed in range(16)]
    logs, errors = np.array([(one.log, one.error) for one in found]).T
    exact, error = crossed_exactly
    assert abs(logs.mean() - exact) < 4 * np.hypot(errors.mean() / 4, error) < 0.05
    assert 1e-4 < stats.chi2.cdf(np.sum(((logs - logs.mean()) / errors) ** 2), 15) < 1 - 1e-4


def test_sparsely_crossed_groups_need_no_annealing(monkeypatch):
    monkeypatch.setattr(bridge, "_steps_needed", lambda error, steps, gap: steps)
    rng = np.random.default_rng(2)
    d = pd.DataFrame({"s": rng.choice(60, 600), "w": rng.choice(80, 600)})
    d["y"] = rng.normal(size=60)[d.s] + rng.normal(size=80)[d.w] + rng.normal(0, 0.7, 600)
    Z = np.c_[np.ones(600), np.eye(60)[d.s], np.eye(80)[d.w]]

    def log_density(at):
        scaled = Z * np.repeat([1, *np.exp(at)], [1, 60, 80]) / 0.7
        precision, score = np.eye(141) + scaled.T @ scaled, d.y.values @ scaled / 0.7
        total = (score @ np.linalg.solve(precision, score) - np.linalg.slogdet(precision)[1]) / 2
        total += stats.norm.logpdf(d.y, 0, 0.7).sum()
        return total + stats.halfnorm.logpdf(np.exp(at)).sum() + at.sum()

    priors = [bl.prior("normal(0, 1)", name) for name in ("Intercept", "sd")]
    found = marginal(["y ~ 1 + (1|s) + (1|w)", "sigma = 0.7"], d, prior=priors)
    assert_agrees(found, *log_integral(log_density, np.zeros(2), points=64))


@pytest.mark.parametrize(
    ("formula", "family", "priors"),
    [
        ("bit | weights(none) ~ w * factor(k) + (x|g)", "bernoulli", []),
        ("choice | weights(none) ~ w + (1|g)", "categorical", []),
        ("bit | weights(none) ~ x", "psychometric", [bl.prior("flat", "lapse"), NORMAL]),
        (
            "rating | weights(none) ~ w",
            "cumulative",
            [bl.prior("normal(1, 1)", "Intercept", coef="1"), NORMAL],
        ),
    ],
)
def test_the_prior_integrates_to_one(formula, family, priors):
    d = experiment().assign(none=1e-12)
    assert_agrees(marginal(formula, d, family=family, prior=priors), 0)


def test_annealing_crosses_a_gap_that_a_plain_bridge_cannot():
    # The target is N(0.7, 0.7^2) in 60 dimensions, times e^3.
    def log_ratio(x):
        logs = stats.norm.logpdf(x, 0.7, 0.7) - stats.norm.logpdf(x)
        return 3 + logs.sum(axis=1), x - (x - 0.7) / 0.49

    rng = np.random.default_rng(0)
    found = bridge.integrate(
        log_ratio, rng.normal(0.7, 0.7, (4, 225, 60)), rng, patient=True, progress=False
    )
    assert found.error <= bridge.NEEDED
    assert found.log == pytest.approx(3, abs=4 * found.error)


def test_an_error_that_cannot_be_brought_down_is_explained(monkeypatch):
    monkeypatch.setattr(bridge, "_steps_needed", lambda error, steps, gap: steps)
    monkeypatch.setattr("bayeslogit.evidence.marginal.NEEDED", 1e-4)
    formula, d, priors = crossed()
    with pytest.warns(bl.ConvergenceWarning, match="error stays at 0.0.*far from normal"):
        assert "simplify" in repr(marginal(formula, d, prior=priors))


def test_a_loaded_fit_gives_the_same(tmp_path):
    formula, d, priors = crossed()
    fit = bl.brm(formula, d, prior=priors, chains=2, draws=400, seed=3, progress=False)
    fit.save(tmp_path / "fit.nc")
    assert bl.load(tmp_path / "fit.nc").marginal_likelihood() == fit.marginal_likelihood()


def test_improper_priors_and_fits_of_the_prior_are_refused():
    with pytest.raises(bl.PriorError, match="needs proper priors, but that of 'b_x' is flat"):
        made_up_fit("y ~ x", default_priors="brms").marginal_likelihood()
    fit = bl.brm("real ~ x", experiment(), prior_only=True, seed=1, progress=False)
    with pytest.raises(bl.BayesLogitError, match="needs a posterior"):
        fit.marginal_likelihood()
