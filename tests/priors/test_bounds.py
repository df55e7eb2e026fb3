"""Bounds, positive densities, constants and ordered intercepts, against answers found otherwise."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bayeslogit as bl
from bayeslogit import prior
from bayeslogit.errors import PriorError
from bayeslogit.model import build
from bayeslogit.model.prior_draws import draw_prior
from bayeslogit.sampling.density import log_prior_constant
from tests.program_cases import case
from tests.sampling.test_log_density import largest_error

pytestmark = pytest.mark.filterwarnings("error::bayeslogit.errors.ConvergenceWarning")
QUIET = {"seed": 1, "progress": False}
UNIT_SIGMA = prior("constant(1)", "sigma")


def frame():
    rng, n = np.random.default_rng(5), 48
    d = pd.DataFrame({"x": rng.normal(2, 1, n), "g": np.arange(n) % 6, "f": ["a", "b"] * (n // 2)})
    d["z"] = d.x + 0.4 * rng.normal(size=n)
    d["y"] = -0.1 * d.x + rng.normal(size=n)
    return d


D = frame()
CENTRED = (D.x - D.x.mean()).to_numpy()


@pytest.fixture
def ordered(monkeypatch):
    """Make models order the intercepts of mu and sigma."""
    check = build.check_formulas

    def with_order(*arguments, **options):
        model = check(*arguments, **options)
        return replace(model, responses=(replace(model.response_model, ordered=("mu", "sigma")),))

    monkeypatch.setattr(build, "check_formulas", with_order)


def draws_of(fit, name):
    return fit.idata.posterior[name].to_numpy()


def assert_mean(fit, values, exact):
    # Five standard errors, of chains that must themselves be short-stepped and sound.
    assert fit.diagnostics.ok
    assert fit.idata.sample_stats["n_steps"].mean() < 16
    assert values.mean() == pytest.approx(exact, abs=5 * values.std() / np.sqrt(1000))


def assert_log(found, exact):
    assert found.error < 0.05
    assert found.log == pytest.approx(exact, abs=5 * found.error + 0.005)


# Reading and matching


@pytest.mark.parametrize(
    ("priors", "name", "expected"),
    [
        (
            [prior("normal(0, 1)", lb=0), prior("normal(0, 5)", coef="x")],
            "b_x",
            "normal(0, 5), lb=0",
        ),
        ([prior("normal(0, 1)", lb=0), prior("", coef="x", ub=2)], "b_x", "normal(0, 1), ub=2"),
        ([prior("normal(0, 1)", lb=0), prior("", coef="x", lb=-np.inf)], "b_x", "normal(0, 1)"),
        ([prior("", lb=0), prior("constant(-1)", coef="x")], "b_x", "constant(-1)"),
        ([prior("", lb=0)], "b_x", "flat, lb=0"),
        ([prior("flat", lb=0, ub=2)], "b_x", "uniform(0, 2)"),
        ([prior("", "sd", ub=3)], "sd_g__Intercept", "uniform(0, 3)"),
        ([prior("", "sd", group="g", ub=2)], "sd_g__Intercept", "student_t(3, 0, 2.5), ub=2"),
        ([prior("", "sd", group="g")], "sd_g__Intercept", "student_t(3, 0, 2.5)"),
    ],
)
def test_what_a_prior_leaves_out_comes_from_a_more_general_one(priors, name, expected):
    model = bl.Model("y ~ x + (1 | g)", D, prior=priors, default_priors="brms")
    assert model.priors.loc[name, "prior"] == expected


@pytest.mark.parametrize(
    ("arguments", "bounds", "fault"),
    [
        (("normal(0, 1)",), {"lb": 1, "ub": 1}, "leaves no range"),
        (("normal(0, 1)",), {"lb": "x"}, "one number"),
        (("normal(0, 1)",), {"ub": np.nan}, "one number"),
        (("normal(0, 1)",), {"lb": 50}, "almost no mass"),
        (("gamma(2, 1)",), {"ub": 0}, "leaves no value"),
        (("constant(1)",), {"ub": 0}, "leaves no value"),
        (("normal(0, 1)", "sd"), {"ub": -1}, "leaves no value"),
        (("constant(-1)", "sd"), {}, "leaves no value"),
        (("constant(0)", "sigma"), {}, "cannot be constant"),
        (("lkj(2)", "cor"), {"lb": 0}, "Drop lb and ub"),
        (("constant(0)", "cor"), {}, "does not suit"),
        (("dirichlet(1)",), {}, "does not suit"),
    ],
)
def test_impossible_priors_are_refused(arguments, bounds, fault):
    with pytest.raises(PriorError, match=fault):
        bl.Model("y ~ x + (x | g)", D, prior=prior(*arguments, **bounds))


@pytest.mark.parametrize("text", ["constant(0)", "uniform(-3, 3)", "gamma(2, 1)"])
def test_thresholds_take_no_bounds(text):
    with pytest.raises(PriorError, match="thresholds"):
        bl.Model("I(1 + g) ~ x", D, family="cumulative", prior=prior(text, "Intercept"))


def test_constant_rates_leave_room_for_a_curve():
    priors = [prior("constant(0.6)", name) for name in ("guess", "lapse")]
    with pytest.raises(PriorError, match="less than 1"):
        bl.Model("f ~ x", D, family="psychometric", prior=priors)


def test_a_flat_prior_with_one_bound_is_improper():
    with pytest.raises(PriorError, match="proper"):
        bl.Model("y ~ x", D, prior=prior("", lb=0)).fit(prior_only=True)


# The program's density

BOUNDED_SDS = (
    prior("normal(0, 5)", "sd", group="g", coef="Intercept", ub=3),
    prior("uniform(1, 4)", "sd", group="g", coef="x"),
    prior("normal(0, 5)", "sd", group="k", lb=0.5),
)
CASES = [
    case(
        "real ~ x + w + a + (x|g)",
        "gaussian",
        None,
        prior("normal(0, 5)", coef="x", ub=1),
        prior("gamma(2, 1)", coef="w"),
        prior("uniform(-1e6, 1e6)", coef="aq"),
        prior("logistic(50, 3)", "Intercept", lb=49, ub=52),
        prior("normal(0, 5)", "sigma", lb=1, ub=4),
    ),
    case("real ~ x + (x|g) + (1|k)", "gaussian", None, *BOUNDED_SDS),
    case(
        "real ~ x + w + a + (x|g)",
        "student",
        None,
        prior("constant(1.5)", coef="x"),
        prior("constant(50)", "Intercept"),
        prior("constant(2)", "sd", coef="Intercept"),
        prior("constant(5)", "nu"),
    ),
    case(["rating ~ x + w + (1|g)", "disc ~ 1"], "cumulative", None, prior("cauchy(0, 1)", lb=0)),
    case(
        "bit ~ x + (1|g)",
        "psychometric",
        None,
        prior("lognormal(0, 1)"),
        prior("uniform(0.1, 0.3)", "guess"),
    ),
]


@pytest.mark.parametrize("spoil", [False, True], ids=["pre-fit", "wrong pre-fit"])
@pytest.mark.parametrize("one", CASES, ids=lambda one: one.id)
def test_the_density_is_exact(one, spoil):
    assert largest_error(one, spoil=spoil) < 1e-4


def test_the_programs_run_outside_the_thread_that_imported_stanli():
    largest_error(CASES[1])
    with ThreadPoolExecutor(1) as pool:
        assert max(pool.map(largest_error, CASES)) < 1e-4


def test_a_dropped_jacobian_of_a_bend_is_noticed():
    assert (
        largest_error(
            CASES[0], edit=lambda code: code.replace("log_inv_logit(under_", "0 * (under_")
        )
        > 1e-3
    )


# Posteriors and evidence


def slope_evidence(law, low, high):
    """Return the Bayes factor against a zero slope, and the slope's mean, if sigma is 1."""
    estimate, error = CENTRED @ D.y / (CENTRED @ CENTRED), (CENTRED @ CENTRED) ** -0.5

    def moment(power):
        def term(b):
            return b**power * law.pdf(b) * stats.norm.pdf(b, estimate, error)

        return integrate.quad(term, low, min(high, 3), epsabs=0)[0]

    mass = law.cdf(high) - law.cdf(low)
    return np.log(moment(0) / mass / stats.norm.pdf(0, estimate, error)), moment(1) / moment(0)


def slope_fit(slope):
    priors = [slope, prior("normal(0, 2)", "Intercept"), UNIT_SIGMA]
    return bl.Model("y ~ x", D, prior=priors).fit(**QUIET)


@pytest.mark.parametrize(
    ("stated", "law", "low", "high"),
    [
        (prior("normal(0, 1)", lb=0), stats.norm(), 0, np.inf),
        (prior("normal(0, 1)", lb=1), stats.norm(), 1, np.inf),
        (prior("uniform(-0.2, 0.3)"), stats.uniform(-0.2, 0.5), -0.2, 0.3),
        (prior("gamma(2, 4)"), stats.gamma(2, scale=0.25), 0, np.inf),
        (prior("logistic(0.3, 0.1)"), stats.logistic(0.3, 0.1), -9, np.inf),
    ],
)
def test_a_slopes_posterior_and_bayes_factor_match_quadrature(stated, law, low, high):
    fit, (log_factor, mean) = slope_fit(stated), slope_evidence(law, low, high)
    assert low <= draws_of(fit, "b_x").min() < draws_of(fit, "b_x").max() <= high
    assert_mean(fit, draws_of(fit, "b_x"), mean)
    assert_log(fit.bayes_factor("x"), log_factor)
    row = fit.hypothesis("x = 0").table.iloc[0]
    assert np.log(row.evidence_ratio) == pytest.approx(
        -log_factor, abs=5 * row.evidence_error + 0.005
    )


def test_a_sweep_keeps_the_fits_bounds_for_text():
    priors = ["normal(0, 1)", "normal(0, 0.5)", "exponential(3)", prior("normal(0, 1)", ub=0)]
    table = slope_fit(prior("normal(0, 3)", lb=0)).bayes_factor("x", priors=priors).table
    laws = stats.norm(), stats.norm(0, 0.5), stats.expon(scale=1 / 3)
    exact = [*(slope_evidence(law, 0, np.inf) for law in laws), slope_evidence(laws[0], -9, 0)]
    for (_, row), (log, _) in zip(table.iterrows(), exact, strict=True):
        assert_log(row, log)


def test_correlated_bounded_slopes_match_a_truncated_normal():
    X = np.column_stack([D.x, D.z])
    priors = [prior("normal(0, 1)", lb=0), UNIT_SIGMA]
    fit = bl.Model("y ~ 0 + x + z", D, prior=priors).fit(**QUIET)
    grid = np.stack(np.meshgrid(*[(np.arange(500) + 0.5) / 1000] * 2), axis=-1)
    covariance = np.linalg.inv(X.T @ X + np.eye(2))
    density = stats.multivariate_normal(covariance @ X.T @ D.y, covariance).pdf(grid) / 1000**2
    assert_mean(fit, draws_of(fit, "b_z"), np.average(grid[..., 1], weights=density))
    unbounded = stats.multivariate_normal(cov=X @ X.T + np.eye(len(D))).logpdf(D.y)
    assert_log(fit.marginal_likelihood(), unbounded + np.log(4 * density.sum()))


def given_sd(sd, slope=0.0):
    """The log marginal likelihood with a standard normal intercept and residual."""
    covariance = 1 + np.eye(len(D)) + sd**2 * np.equal.outer(*[D.g.to_numpy()] * 2)
    return stats.multivariate_normal(slope * CENTRED, covariance).logpdf(D.y)


@pytest.mark.parametrize(("low", "high"), [(0, 0.3), (0.5, 4)])
def test_a_bounded_sd_matches_quadrature(low, high):
    priors = [prior("normal(0, 1)", "Intercept"), prior("normal(0, 1)", "sd", lb=low, ub=high)]
    fit = bl.Model("y ~ 1 + (1 | g)", D, prior=[*priors, UNIT_SIGMA]).fit(**QUIET)
    sds = low + (high - low) * (np.arange(200) + 0.5) / 200
    logs = [given_sd(sd) for sd in sds] + stats.truncnorm(low, high).logpdf(sds)
    assert_mean(fit, draws_of(fit, "sd_g__Intercept"), sds @ special.softmax(logs))
    assert_log(fit.marginal_likelihood(), special.logsumexp(logs) + np.log(sds[1] - sds[0]))


@pytest.mark.parametrize("sd", [0, 0.7])
def test_constants_are_exact_and_give_the_smaller_models_evidence(sd):
    priors = [prior("normal(0, 1)", "Intercept"), prior("constant(0.3)"), UNIT_SIGMA]
    priors += [
        prior(f"constant({sd})", "sd", coef="Intercept"),
        prior("constant(0)", "sd", coef="x"),
    ]
    fit = bl.Model("y ~ x + (x | g)", D, prior=priors).fit(**QUIET)
    for name, value in {"b_x": 0.3, "sigma": 1, "sd_g__Intercept": sd, "sd_g__x": 0}.items():
        assert (draws_of(fit, name) == value).all()
    assert not draws_of(fit, "r_g")[..., 1].any()
    assert_mean(fit, draws_of(fit, "cor_g__Intercept__x") ** 2, 1 / 5)  # as under lkj(2)
    assert_log(fit.marginal_likelihood(), given_sd(sd, 0.3))
    with pytest.raises(PriorError, match="nothing to test"):
        fit.bayes_factor("x")


def test_a_model_of_constants_alone_has_its_likelihood_for_evidence():
    priors = [prior("constant(0.1)", "Intercept"), UNIT_SIGMA]
    fit = bl.Model("y ~ 1", D, prior=priors).fit(**QUIET)
    assert fit.diagnostics.ok
    assert (draws_of(fit, "b_Intercept") == 0.1).all()
    assert_log(fit.marginal_likelihood(), stats.norm(0.1).logpdf(D.y).sum())


def test_exact_draws_and_sampled_ones_follow_a_bounded_prior():
    priors = [prior("normal(0, 1)", lb=1), prior("constant(3)", "Intercept")]
    priors += [prior("uniform(1, 2)", "sd"), prior("exponential(1)", "sigma", lb=2)]
    model = bl.Model("y ~ x + (1 | g)", D, prior=priors)
    fit = model.fit(prior_only=True, **QUIET)
    exact = draw_prior(model.checked.spec, np.random.default_rng(0), 4000)
    np.testing.assert_allclose(exact["b"] @ [1, D.x.mean()], 3)
    slope = stats.truncnorm(1, np.inf).mean()
    for name, drawn, mean in [
        ("b_x", exact["b"][..., 1], slope),
        ("sd_g__Intercept", exact["sd_1"], 1.5),
        ("sigma", exact["sigma"], 3),
    ]:
        assert_mean(fit, drawn, mean)
        assert_mean(fit, draws_of(fit, name), mean)


def test_a_study_and_its_folds_keep_the_bounds():
    priors = [prior("uniform(1, 1.1)"), prior("normal(0, 1)", "Intercept"), UNIT_SIGMA]
    data = bl.Study("y ~ x", D[["x"]], "prior", prior=priors).simulate(seed=1)
    assert np.polyfit(data.x, data.y, 1)[0] == pytest.approx(
        1.05, abs=5 / np.sqrt(CENTRED @ CENTRED)
    )
    # The true slope is near zero, so a slope above 1 costs about half a unit for each row.
    bounded, free = (
        slope_fit(one).kfold(k=2, progress=False) for one in (priors[0], prior("normal(0, 1)"))
    )
    assert bounded.elpd < free.elpd - 10


def test_a_saved_fit_keeps_its_bounds_and_notices_others(tmp_path):
    def model(lb):
        priors = [prior("normal(0, 1)", lb=lb), prior("", "sd", group="g", ub=2), UNIT_SIGMA]
        return bl.Model("y ~ x + (1 | g)", D, prior=priors)

    fit = model(0).fit(file=tmp_path / "fit.nc", **QUIET)
    loaded = bl.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    pd.testing.assert_frame_equal(loaded.checked.priors, model(0).priors)
    with pytest.warns(UserWarning, match="its priors"):
        again = model(0.5).fit(file=tmp_path / "fit.nc", **QUIET)
    assert draws_of(again, "b_x").min() >= 0.5


# Ordered intercepts


def level_priors(first, second):
    return [prior(first, "Intercept"), prior(second, "Intercept", dpar="sigma")]


@pytest.mark.usefixtures("ordered")
@pytest.mark.parametrize(
    ("first", "second", "laws"),
    [
        ("normal(1, 1)", "logistic(0, 1)", (stats.norm(1), stats.logistic())),
        (
            "uniform(-0.5, 0.25)",
            "uniform(-0.25, 0.25)",
            (stats.uniform(-0.5, 0.75), stats.uniform(-0.25, 0.5)),
        ),
        ("exponential(1)", "exponential(1)", (stats.expon(), stats.expon())),
    ],
)
def test_ordered_intercepts_match_quadrature(first, second, laws):
    d = D.assign(y=D.y - D.y.mean() + 0.2)
    fit = bl.Model(["y ~ 1", "sigma ~ 1"], d, prior=level_priors(first, second)).fit(**QUIET)
    mu, log_sigma = np.meshgrid(*[(np.arange(-1000, 1500) + 0.5) / 1000] * 2, sparse=True)
    squares = np.sum(d.y**2) - 2 * mu * d.y.sum() + len(d) * mu**2
    log_likelihood = -squares / 2 / np.exp(2 * log_sigma) - len(d) * (
        log_sigma + np.log(2 * np.pi) / 2
    )
    weights = (
        np.exp(log_likelihood)
        * laws[0].pdf(mu)
        * laws[1].pdf(log_sigma)
        * np.heaviside(log_sigma - mu, 0.5)
    )
    chance = laws[0].expect(laws[1].sf)
    gaps = draws_of(fit, "b_sigma_Intercept") - draws_of(fit, "b_Intercept")
    assert gaps.min() > 0
    assert_mean(fit, gaps, np.average(log_sigma - mu, weights=weights))
    assert_log(fit.marginal_likelihood(), np.log(weights.sum() / 1000**2 / chance))


@pytest.mark.usefixtures("ordered")
@pytest.mark.parametrize("second", ["normal(0, 3)", "uniform(0, 0.6)", "constant(0.5)"])
def test_the_density_of_ordered_intercepts_is_exact(second):
    formulas = ["I(real / 5 - 9.5) ~ x + w + (x|g)", "sigma ~ a"]
    one = case(formulas, "gaussian", None, *level_priors("normal(0, 3)", second))
    with ThreadPoolExecutor(1) as pool:
        assert max(largest_error(one), pool.submit(largest_error, one).result()) < 1e-4


@pytest.mark.usefixtures("ordered")
def test_a_predictor_without_an_intercept_is_ordered_by_its_mean():
    priors = [prior("normal(1, 1)"), prior("normal(0, 1)", "Intercept", dpar="sigma")]
    model = bl.Model(["y ~ 0 + f", "sigma ~ 1"], D, prior=priors)
    spec, gap = model.checked.spec, stats.norm(-1, np.sqrt(1.5))
    free = replace(
        spec, coefficient_prior=replace(spec.coefficient_prior, ordered=np.zeros((0, 3)))
    )
    difference = log_prior_constant(free) - log_prior_constant(spec)
    assert difference == pytest.approx(gap.logsf(0), abs=0.01)
    fit = model.fit(prior_only=True, **QUIET)
    sampled = (
        draws_of(fit, "b_sigma_Intercept") - (draws_of(fit, "b_fa") + draws_of(fit, "b_fb")) / 2
    )
    exact = draw_prior(spec, np.random.default_rng(0), 4000)
    for gaps in (sampled, exact["b_sigma"][..., 0] - exact["b"].mean(axis=-1)):
        assert_mean(fit, gaps, gap.expect(lb=0, conditional=True))


@pytest.mark.usefixtures("ordered")
def test_a_constant_intercept_bounds_its_neighbour():
    def constant(first, second):
        model = bl.Model(["y ~ 1", "sigma ~ 1"], D, prior=level_priors(first, second))
        return log_prior_constant(model.checked.spec)

    assert constant("logistic(0, 1)", "constant(1)") == pytest.approx(-np.log(special.expit(1)))
    with pytest.raises(PriorError, match="must increase"):
        constant("uniform(1, 2)", "constant(1)")
