import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayeslogit as bl
from bayeslogit.evidence import factors
from bayeslogit.model.coefficient_prior import CoefficientPrior
from tests.evidence.exact import family_data, normal_model
from tests.family_entries import ENTRIES
from tests.handmade import frame, made_up_fit
from tests.program_cases import experiment

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.DataWarning")
P = bl.prior
STATED = [P("normal(0, 0.5)"), P("normal(1, 3)", "Intercept")]


def brm(formula, data, **options):
    return bl.brm(formula, data, **{"seed": 1, "progress": False} | options)


def assert_log(log, error, exact, exact_error=0):
    assert error < 0.05
    assert log == pytest.approx(exact, abs=4 * np.hypot(error, exact_error) + 1e-3)


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(2)
    d = pd.DataFrame({"x": rng.normal(3, 1, 80), "big": rng.normal(0, 1, 80)})
    d["z"], d["f"] = d.x / 2 + rng.normal(size=80), rng.choice(list("abc"), 80, p=[0.5, 0.3, 0.2])
    return d.assign(y=0.25 * d.x + 0.1 * d.z + 3 * d.big + 0.4 * (d.f == "b") + rng.normal(size=80))


@pytest.fixture(scope="module")
def fit(d):
    return brm(["y ~ x + z + big + f", "sigma = 1"], d, prior=STATED)


def exact(d, without=(), scale=0.5):
    """`scale` is that of the prior on x."""
    X = d[["x", "z", "big"]].assign(fb=d.f == "b", fc=d.f == "c").drop(columns=list(without))
    scales = [3, *(scale if name == "x" else 0.5 for name in X)]
    X = np.c_[np.ones(len(d)), X - X.mean()]
    return normal_model(d.y, X, np.eye(len(scales))[0], scales)


def density_ratio(d, weights, at):
    """The exact Savage-Dickey ratio for a combination of the intercept, x and z."""
    X = np.c_[np.ones(len(d)), d[["x", "z", "big"]], d.f == "b", d.f == "c"].astype(float)
    uncentre = np.eye(6) - np.outer(np.eye(6)[0], np.r_[0, X.mean(axis=0)[1:]])
    prior, centre = uncentre @ np.diag([9, *[0.25] * 5]) @ uncentre.T, np.eye(6)[0]
    posterior = np.linalg.inv(np.linalg.inv(prior) + X.T @ X)
    mean, c = posterior @ (np.linalg.solve(prior, centre) + X.T @ d.y), np.r_[weights, 0, 0, 0]
    after, before = (
        stats.norm.logpdf(at, c @ m, np.sqrt(c @ V @ c))
        for m, V in ((mean, posterior), (centre, prior))
    )
    return after - before


@pytest.mark.parametrize(
    ("term", "columns"),
    [
        ("x", ["x"]),
        ("b_x", ["x"]),
        ("big", ["big"]),  # 25 SDs from zero
        ("f", ["fb", "fc"]),
        ("fc", ["fc"]),
        (["x", "f", "fb"], ["x", "fb", "fc"]),
    ],
)
def test_a_term_has_the_exact_bayes_factor(fit, d, term, columns):
    found = fit.bayes_factor(term)
    assert_log(found.log, found.error, exact(d) - exact(d, columns))
    assert found.bf == pytest.approx(np.exp(found.log))


def test_two_fits_have_it_too_whatever_the_rows_order(fit, d):
    null = brm(["y ~ z + big + f", "sigma = 1"], d.sample(frac=1, random_state=1), prior=STATED)
    found = bl.bayes_factor(fit, null)
    assert_log(found.log, found.error, exact(d) - exact(d, ["x"]))
    assert bl.bayes_factor(null, fit).log == -found.log
    assert found.log == fit.marginal_likelihood().log - null.marginal_likelihood().log


@pytest.mark.parametrize(
    ("text", "weights", "at"),
    [
        ("x = 0", [0, 1, 0], 0),
        ("0 == b_x", [0, 1, 0], 0),
        ("x = 4", [0, 1, 0], 4),  # 30 SDs away
        ("x = -0.4", [0, 1, 0], -0.4),
        ("2 * x - 0.1 = z / 3", [0, 2, -1 / 3], 0.1),
        ("Intercept = 0", [1, 0, 0], 0),
        ("Intercept + 3 * x = 2", [1, 3, 0], 2),
        ("exp(z) = 1", [0, 0, 1], 0),  # Not linear, so it is found from draws.
        ("z^3 + z = 0", [0, 0, 1], 0),
    ],
)
def test_an_equality_has_the_exact_evidence_in_its_favour(fit, d, text, weights, at):
    row = fit.hypothesis(text).table.iloc[0]
    assert_log(np.log(row.evidence_ratio), row.evidence_error, density_ratio(d, weights, at))


def test_evidence_does_not_depend_on_how_many_draws_the_fit_has(fit, d):
    with pytest.warns(bl.ConvergenceWarning):
        short = brm(fit.checked.formulas, d, prior=STATED, chains=1, draws=10, warmup=5)
    assert short.marginal_likelihood() == fit.marginal_likelihood()
    row = short.hypothesis("exp(z) = 1").table.iloc[0]
    assert_log(np.log(row.evidence_ratio), row.evidence_error, density_ratio(d, [0, 0, 1], 0))


def test_a_function_that_is_linear_only_where_the_posterior_lies_is_not_taken_for_a_line(fit, d):
    # The prior is at |x| = 0.3 twice as often as at x = 0.3, and the posterior is not.
    row = fit.hypothesis("abs(x) = 0.3").table.iloc[0]
    both = np.logaddexp(*(density_ratio(d, [0, 1, 0], at) for at in (0.3, -0.3))) - np.log(2)
    assert_log(np.log(row.evidence_ratio), row.evidence_error, both)


def test_equalities_stand_beside_directions_and_say_why_they_have_no_ratio(fit):
    result = fit.hypothesis(["x = 0", "x > 0", "x", "exp(big) = 1"])
    ratios, shown = result.table.evidence_ratio, repr(result)
    assert ratios.iloc[0] == pytest.approx(1 / fit.bayes_factor("x").bf)
    assert ratios.iloc[1] == fit.hypothesis("x > 0").table.evidence_ratio.item()
    assert ratios.iloc[2:].isna().all()
    assert "Bayes factor in its favour" in shown
    assert "is missing, as it lies too far out in the posterior's tail" in shown
    assert "evidence_ratio" in repr(fit.hypothesis("x = 0"))


def test_evidence_follows_a_selection_and_a_pickle(fit):
    result = fit.hypothesis(["z > 0", "x = 0", "z = 0"])
    for one in result.sel(hypothesis=["z = 0"]), pickle.loads(pickle.dumps(result)).interval(0.5):
        assert one.table.evidence_ratio["z = 0"] == pytest.approx(1 / fit.bayes_factor("z").bf)


def test_an_sd_of_zero_and_a_correlation_of_zero_agree_with_the_smaller_models():
    d = experiment(80).assign(y=lambda d: d.real / 4, c=lambda d: d.x - 0.5)
    priors = [P("normal(0, 1)", "sd")]
    full = brm("y ~ c + (c|g) + (1|k)", d, prior=[*priors, P("lkj(2)", "cor")])
    smaller = {
        "sd_k__Intercept = 0": brm("y ~ c + (c|g)", d, prior=[*priors, P("lkj(2)", "cor")]),
        "cor_g__Intercept__c = 0": brm("y ~ c + (c||g) + (1|k)", d, prior=priors),
    }
    for text, null in smaller.items():
        row, other = full.hypothesis(text).table.iloc[0], bl.bayes_factor(null, full)
        assert_log(np.log(row.evidence_ratio), row.evidence_error, other.log, other.error)


@pytest.mark.parametrize(
    "entry", [one for one in ENTRIES if not one.is_brief], ids=lambda entry: entry.id
)
def test_a_term_is_weighed_as_the_model_without_it_is_in_every_family(entry):
    # The other priors are defaults, and depend on the columns.
    d = family_data(entry, 120).assign(f=list("aabc") * 30, year=lambda d: 2000 + 10 * d.x)
    options = {"family": entry.family.name}
    priors = [P("student_t(5, 0, 0.05)", coef=f"year:f{level}") for level in "bc"]
    full = brm(f"{entry.left()} ~ year * f + (1|g)", d, prior=priors, **options)
    found = full.bayes_factor("f : year")
    other = bl.bayes_factor(full, brm(f"{entry.left()} ~ year + f + (1|g)", d, **options))
    assert_log(found.log, found.error, other.log, other.error)


@pytest.mark.parametrize(
    ("formulas", "family"),
    [
        (["rating ~ {} + (1|g)", "disc ~ 1"], "cumulative"),
        (["bit ~ {} + (1|g)"], "psychometric"),
    ],
)
def test_a_value_other_than_zero_is_pinned_on_a_scale_that_stretches(formulas, family):
    d, (main, *others) = experiment().assign(c=lambda d: d.x - d.x.mean()), formulas
    options = {"family": family, "prior": [P("normal(0, 2)", "Intercept")]}
    null = brm([main.format("offset(0.6 * c)"), *others], d, **options)
    options["prior"].append(P("normal(0, 1)"))
    full = brm([main.format("c"), *others], d, **options)
    row, other = full.hypothesis("c = 0.6").table.iloc[0], bl.bayes_factor(null, full)
    assert_log(np.log(row.evidence_ratio), row.evidence_error, other.log, other.error)


@pytest.mark.filterwarnings("ignore::bayeslogit.errors.ConvergenceWarning")
def test_separated_data_under_a_wide_prior():
    # Half of the prior fits every trial, and the null gives each a chance of a half.
    d = pd.DataFrame({"x": [-1, 1] * 100, "y": [0, 1] * 100})
    found = brm("y ~ 0 + x", d, family="bernoulli", prior=P("normal(0, 3000)")).bayes_factor("x")
    b = np.linspace(0, 20_000, 200_001)
    mass = np.trapezoid(stats.norm.pdf(b, 0, 3000) * stats.logistic.cdf(b) ** 200, b)
    assert_log(found.log, found.error, np.log(mass) + 200 * np.log(2))


def test_a_term_of_another_formula_and_flat_priors_elsewhere():
    # With a flat prior on the mean, each group's marginal likelihood is known given its SD.
    d = experiment(60)
    priors = [P("normal(0, 0.5)", dpar="sigma"), P("normal(1.5, 1)", "Intercept", dpar="sigma")]
    found = brm(["real ~ 0 + a", "sigma ~ a"], d, prior=priors, default_priors="brms")
    found = found.bayes_factor("sigma_a")
    level, slope = np.meshgrid(np.linspace(0, 4, 401), np.linspace(-2, 2, 401))
    log = stats.norm.logpdf(level, 1.5, 1)
    for a, y in d.groupby("a").real:
        log_sd = level + slope * ((a == "q") - np.mean(d.a == "q"))
        log -= (len(y) - 1) * (log_sd + y.var() / np.exp(2 * log_sd) / 2)
    by_slope = np.exp(log).sum(axis=1)
    assert_log(
        found.log,
        found.error,
        np.log(by_slope @ stats.norm.pdf(slope[:, 0], 0, 0.5) * 0.01 / by_slope[200]),
    )


def test_a_sweep_is_exact_and_refits_only_where_it_must(d):
    scales = [0.001, 0.03, 0.3, 1, 3, 1000, 1]
    fit = brm(
        ["y ~ x + z + big + f", "sigma = 1"],
        d,
        prior=[STATED[1], *(P("normal(0, 0.5)", coef=c) for c in ("z", "big", "fb", "fc"))],
    )
    sweep = fit.bayes_factor("x", priors=[f"normal(0, {scale})" for scale in scales])
    assert list(sweep.table.columns) == ["bf", "log", "error", "refitted"]
    for scale, row in zip(scales, sweep.table.itertuples(), strict=True):
        assert_log(row.log, row.error, exact(d, scale=scale) - exact(d, ["x"]))
    assert list(sweep.table.refitted) == [True, True, False, False, False, True, False]
    line = sweep.plot().lines[0]
    np.testing.assert_array_equal(line.get_xdata(), sorted(scales))
    assert line.get_ydata()[0] == pytest.approx(np.log10(sweep.table.bf.iloc[0]))
    assert "favours the model with x" in repr(sweep)


def test_a_sweep_finds_the_mass_of_a_long_tail_that_a_wider_normal_prior_hides():
    # The estimate is 90 +- 10. Under normal(0, 1) the draws stay at zero, with even weights.
    d = pd.DataFrame({"x": [-0.05, 0.05] * 2, "y": [-4.5, 4.5] * 2})
    laws = {"normal(0, 1)": stats.norm(), "student_t(3, 0, 0.5)": stats.t(3, 0, 0.5)}
    laws["normal(85, 2)"] = stats.norm(85, 2)
    fit = brm(["y ~ 0 + x", "sigma = 1"], d)
    sweep = fit.bayes_factor("x", priors=list(laws))
    b = np.linspace(-60, 180, 200_001)
    for law, row in zip(laws.values(), sweep.table.itertuples(), strict=True):
        exactly = np.log(np.trapezoid(law.pdf(b) * np.exp(0.9 * b - b**2 / 200), b))
        assert_log(row.log, row.error, exactly)
    assert [tick.get_text() for tick in sweep.plot().get_yticklabels()] == list(laws)


def test_the_n400_has_its_known_bayes_factors(shared):
    from benchmarks.evidence import KNOWN, n400_fit

    sweep = n400_fit(5, seed=1).bayes_factor("c", priors=[f"normal(0, {s})" for s in KNOWN])
    np.testing.assert_allclose(sweep.table.bf, list(KNOWN.values()), rtol=0.1)
    assert "varies over" in repr(sweep)


def test_the_direction_is_in_words(fit):
    for_big, against = repr(fit.bayes_factor("big")), fit.bayes_factor("fc")
    assert "as probable under the model with big as under the model without big" in for_big
    assert "b_big ~ normal(0, 0.5)" in for_big
    assert against.bf < 1
    assert f"{1 / against.bf:.3g} times as probable under the model without fc" in repr(against)
    assert "Bayes factor 1.97e+434," in repr(bl.BayesFactor(1000, 0.01, ("a", "b")))
    assert "Bayes factor 5.08e-435," in repr(bl.BayesFactor(-1000, 0.01, ("a", "b")))


@pytest.fixture
def unsampled(monkeypatch):
    """A refusal must come before any sampling."""
    monkeypatch.setattr(factors, "marginal", lambda *_, **__: pytest.fail("It sampled."))
    monkeypatch.setattr(factors, "density_ratio", lambda *_, **__: pytest.fail("It sampled."))

    def fit_of(formula, data=None, *priors, **options):
        fit = made_up_fit(formula, data, prior=priors, **options)
        fit.settings = factors.Settings()
        return fit

    return fit_of


@pytest.mark.parametrize(
    ("priors", "options"), [([], {}), ([P("flat")], {}), ([], {"default_priors": "brms"})]
)
def test_a_default_or_flat_prior_is_refused_with_the_remedy(unsampled, priors, options):
    fit = unsampled("y ~ x + z", None, P("normal(0, 1)", coef="z"), *priors, **options)
    with pytest.raises(bl.PriorError, match=r"'b_x' is a default.*'b', coef='x'.*priors="):
        fit.bayes_factor("x")
    with pytest.raises(bl.PriorError, match="'b_x'"):
        bl.bayes_factor(fit, unsampled("y ~ z", None, P("normal(0, 1)"), **options))
    for text in "x = 0", "x = z", "exp(x) = 1", "sigma = 1":
        result = fit.hypothesis(text)
        assert list(result.table.columns) == ["mean", "sd", "median", "q2.5", "q97.5"]
        assert "no evidence ratio" in repr(result)


def test_an_equality_is_not_weighed_for_its_estimate_alone(unsampled):
    result = unsampled("y ~ x", None, P("normal(0, 1)")).hypothesis(["x = 0", "x = 1"])
    assert (result["x = 0"] - result["x = 1"]).table["mean"].item() == pytest.approx(1)
    assert len(result.for_paper()) == len(result.plot().get_yticks()) == 2


def test_an_intercept_depends_on_the_priors_of_uncentred_slopes(unsampled):
    fit = unsampled("y ~ x", None, P("normal(0, 1)", "Intercept"))
    assert "'b_x' is a default" in repr(fit.hypothesis("Intercept = 0"))
    with pytest.raises(bl.PriorError, match="bound up with the slopes"):
        fit.bayes_factor("Intercept", priors=["normal(0, 1)"])


D, B = frame(), P("normal(0, 1)")


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (("y ~ x", D, B), ("z ~ 1", D), "different responses"),
        (("y ~ x", D, B), ("y ~ 1", D.iloc[1:]), "different rows"),
        (("y ~ x", D, B), ("y ~ 1", D.assign(y=D.y * 1000)), "different responses"),
        (("y ~ x", D, B), ("y | weights(n) ~ 1", D), "different responses"),
        (
            ("y ~ x + z", D, B),
            ("y ~ z", D.assign(z=D.z.values[::-1]), B),
            "different values of 'z'",
        ),
        (("y ~ x + z", D, B), ("y ~ z", D), "'b_z' in the second fit is a default"),
        (("y ~ x + (1|g)", D), ("y ~ x", D), "'sd_g__Intercept' in the first fit.*group='g'"),
        (("y ~ (x|g)", D, P("normal(0, 1)", "sd")), ("y ~ 1", D), "'cor_g__Intercept__x'"),
        (("y ~ rt", D), ("y ~ rt", D.assign(rt=np.log(D.rt))), "'b_rt' in the first fit"),
    ],
)
def test_fits_that_cannot_be_compared_are_refused(unsampled, first, second, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.bayes_factor(unsampled(*first), unsampled(*second))


@pytest.mark.parametrize(
    ("response", "families", "message"),
    [
        ("count", ("poisson", "gaussian"), "densities and the other probabilities"),
        ("rt", ("lognormal", "gaussian"), "'b_Intercept', 'sigma' in the first fit"),
        ("rt", ("student", "gaussian"), "'nu' in the first fit"),
    ],
)
def test_families_need_one_scale_and_stated_priors(unsampled, response, families, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.bayes_factor(*(unsampled(f"{response} ~ 1", family=one) for one in families))


@pytest.mark.parametrize(
    ("term", "priors", "message"),
    [
        ("xx", None, "Did you mean 'x'"),
        ("(1|g)", None, "For a group term"),
        ("x = 0", None, "fit.hypothesis"),
        ([], None, "Name a population-level term"),
        (3, None, "Name a population-level term"),
        ("x", [], "a list of 1 to 200"),
        ("x", [1, 2], "a list of 1 to 200"),
        ("x", ["normal(0, 1)", "flat"], "cannot be had under flat"),
        ("x", ["lkj(2)"], "Choose a proper"),
        ("x", ["normal(0 1)"], "cannot be read"),
    ],
)
def test_a_bad_call_names_its_cause(unsampled, term, priors, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        unsampled("y ~ x + (1|g)", None, B).bayes_factor(term, priors=priors)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    dfs=st.tuples(*[st.sampled_from([1, 3, 30, 1000, np.inf])] * 2),
    weight=st.floats(0.01, 30),
    at=st.floats(-8, 8),
)
def test_the_prior_density_of_a_sum_is_the_convolution(dfs, weight, at):
    centres, scales = np.array([0.5, -1]), np.array([1, 2])
    prior = CoefficientPrior(np.eye(2), np.array(dfs), centres, scales, np.arange(2))
    first, second = map(stats.t, dfs, centres, scales, strict=True)
    peaks = sorted([-1, (at - 0.5) / weight])
    edges = [-np.inf, peaks[0] - 20, *peaks, peaks[1] + 20, np.inf]
    total = sum(
        integrate.quad(lambda b: first.pdf(at - weight * b) * second.pdf(b), *ends, epsabs=0)[0]
        for ends in itertools.pairwise(edges)
    )
    found = prior.log_density_of_sum(np.array([1, weight]), at)
    assert found == pytest.approx(np.log(total), abs=3e-3)
