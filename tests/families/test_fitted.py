"""Default fits of the newer families give the right answer, or say why they cannot."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayeslogit as bl
from bayeslogit.sampling.sampler import prepare
from tests.handmade import frame, made_up_fit
from tests.sampling.test_posteriors import assert_mean

NORMALS = bl.mixture("gaussian", "gaussian")


def fitted(formula, data, **options):
    return bl.brm(formula, pd.DataFrame(data), seed=1, progress=False, **options)


def times(rows=200):
    scores = stats.norm.ppf((np.arange(rows) + 0.5) / rows)
    return pd.DataFrame({"rt": 300 + np.exp(5.5 + 0.4 * scores), "upper": np.arange(rows) % 4 > 0})


@pytest.mark.parametrize(
    ("formula", "family"), [("rt ~ 1", "shifted_lognormal"), ("rt | dec(upper) ~ 1", "wiener")]
)
def test_one_stray_time_is_named_and_clean_times_pass(formula, family, recwarn):
    d = times()
    assert fitted(formula, d, family=family).draws().ndt.median() > 200
    assert not [one for one in recwarn if one.category is bl.DataWarning]
    d.loc[77, "rt"] = 20
    with pytest.warns(bl.DataWarning, match=r"1 of 200 rows: 20 \(labelled 77\).*`ndt`.*drop"):
        fit = fitted(formula, d, family=family)
    assert "far earlier" in repr(fit)


def test_strays_can_have_a_component_of_their_own():
    d = times(400)
    d.loc[::40, "rt"] = np.geomspace(20, 200, 10)
    family = bl.mixture("lognormal", "shifted_lognormal")
    draws = fitted("rt ~ 1", d, family=family).draws()
    for name, truth in {"ndt2": 300, "sigma2": 0.4, "theta1": 0.025}.items():
        assert abs(draws[name].mean() - truth) < 2.5 * draws[name].std()


def test_separate_components_give_their_shares_a_dirichlet(recwarn):
    counts, scores = [10, 30, 20], np.random.default_rng(0).normal(size=60)
    y = np.repeat([0, 50, 100], counts) + scores
    prior = [bl.prior("dirichlet(c(5, 1, 9))", "theta")]
    prior += [bl.prior("lognormal(0, 0.3)", f"sigma{k}") for k in (1, 2, 3)]
    fit = fitted("y ~ 1", {"y": y}, family=bl.mixture("gaussian", nmix=3), prior=prior)
    for k, share in enumerate(np.add(counts, [5, 1, 9]) / 75, start=1):
        assert_mean(fit.draws()[f"theta{k}"], share)
    assert not recwarn


@pytest.mark.filterwarnings("ignore::bayeslogit.errors.ConvergenceWarning")
@pytest.mark.parametrize("wider", [1, 6], ids=["merged", "swapping"])
def test_components_that_their_order_does_not_tell_apart_are_named(wider):
    scores = stats.norm.ppf((np.arange(60) + 0.5) / 60)
    with pytest.warns(bl.DataWarning, match="merge.*fewer components"):
        fitted("y ~ 1", {"y": np.r_[scores, wider * scores]}, family=NORMALS, draws=300)


def test_a_mixtures_marginal_likelihood_counts_each_ordering_once():
    y, centres = np.array([-2.1, -1.5, 0.2, 1.7, 2.4, 2.0]), np.linspace(-9, 9, 601)
    each = stats.norm.pdf(y, centres[:, None])
    shares, weights = special.roots_sh_legendre(8)
    likelihood = sum(
        weight * np.prod(share * each[:, None] + (1 - share) * each, axis=-1)
        for share, weight in zip(shares, weights, strict=True)
    )
    prior = stats.norm.pdf(centres, 0, 2) * (centres[1] - centres[0])
    formulas = ["y ~ 1", "sigma1 = 1", "sigma2 = sigma1"]
    fit = made_up_fit(
        formulas,
        pd.DataFrame({"y": y}),
        family=NORMALS,
        prior=bl.prior("normal(0, 2)", "Intercept"),
    )
    found = fit.marginal_likelihood()
    assert found.log == pytest.approx(np.log(prior @ likelihood @ prior), abs=4.5 * found.error)


def test_known_errors_give_the_inverse_variance_mean():
    d = frame(20)
    fit = fitted("y | se(se) ~ 1", d, prior=bl.prior("flat", "Intercept"))
    assert_mean(fit.draws().b_Intercept, np.average(d.y, weights=d.se**-2))


def test_censored_waits_count_towards_the_time_but_not_the_events():
    d = frame(40).assign(late=lambda d: d.rt > 1, rt=lambda d: d.rt.clip(upper=1))
    options = {"family": "exponential", "prior": bl.prior("flat", "Intercept")}
    rates = np.exp(-fitted("rt | cens(late) ~ 1", d, **options).draws().b_Intercept)
    assert_mean(rates, (~d.late).sum() / d.rt.sum())


@pytest.mark.filterwarnings("ignore::bayeslogit.errors.ConvergenceWarning")
def test_directions_at_the_seam_are_named_and_the_remedy_works():
    d = {"a": np.random.default_rng(0).vonmises(np.pi, 5, 60)}
    with pytest.warns(bl.DataWarning, match="near pi.*link='identity'"):
        fitted("a ~ 1", d, family="von_mises", draws=200)
    draws = fitted("a ~ 1", d, family="von_mises", link="identity").draws().b_Intercept
    assert_mean(np.sin(draws - stats.circmean(d["a"])), 0)


def test_overdispersed_counts_are_scored_by_row_and_so_are_their_rivals():
    fits = {n: made_up_fit("k1 | trials(n) ~ x", family=n) for n in ("binomial", "beta_binomial")}
    table = bl.compare(fits)
    assert_allclose(table.elpd, [fits[name].loo(unit="row").elpd for name in table.index])
    assert fits["beta_binomial"].loo().unit == "row"


@pytest.mark.parametrize(
    ("formula", "family"), [("share ~ x", "ordered_beta"), ("share | cens(w > 1) ~ x", "gaussian")]
)
def test_probabilities_are_not_compared_with_densities(formula, family):
    fits = {"plain": made_up_fit("share ~ x"), "lumped": made_up_fit(formula, family=family)}
    with pytest.raises(bl.BayesLogitError, match="not on one scale"):
        bl.compare(fits)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("rt ~ x + (1 | g)", bl.mixture("lognormal", "gamma", "weibull")),
        (["time | dec(yes) ~ x", "bias = 0.5"], "wiener"),
        ("y | se(se, sigma = TRUE) + cens(w > 1) + trunc(lb = -9) ~ x", "student"),
        (["share ~ x", "guess = lapse"], "psychometric"),
        ("k1 | trials(n) ~ x", "zero_inflated_beta_binomial"),
    ],
)
def test_it_is_saved_whole_and_planned_from(formula, family, tmp_path):
    fit = made_up_fit(formula, family=family)
    fit.save(tmp_path / "fit.nc")
    loaded = bl.load(tmp_path / "fit.nc")
    assert loaded.draws().equals(fit.draws())
    assert loaded.loo().elpd == fit.loo().elpd
    assert_allclose(loaded.predict(kind="response").values, fit.predict(kind="response").values)
    if "cens" not in formula:
        design = frame()[["x", "g", "n"]]
        refit = bl.Model(
            formula, bl.Study.from_pilot(loaded, design).simulate(seed=1), family=family
        )
        assert refit.priors.index.equals(fit.model.priors.index)


def test_a_study_censors_and_truncates_what_it_simulates():
    design, truth = pd.DataFrame(index=range(4000)).assign(x=0), {"b_Intercept": 6, "sigma": 0.5}
    formula, options = "rt | cens(late) + trunc(lb = 250) ~ 1", {"family": "lognormal"}
    with pytest.raises(bl.BayesLogitError, match="limits="):
        bl.Study(formula, design, truth, **options)
    d = bl.Study(formula, design, truth, limits=(None, 700), **options).simulate(seed=1)
    law = stats.lognorm(0.5, scale=np.exp(6))
    assert stats.binomtest(d.late.sum(), len(d), law.sf(700) / law.sf(250)).pvalue > 1e-5
    assert d.rt.min() > 250
    assert (d.rt == 700).equals(d.late == 1)
    again = bl.Study.from_pilot(made_up_fit(formula, d, **options), design[:50])
    assert again._experiments["planned"].limits == (-np.inf, 700)


def test_held_out_rows_keep_their_censoring():
    d = frame(30).assign(late=lambda d: d.rt > 1, rt=lambda d: d.rt.clip(upper=1))
    formula = "rt | cens(late) ~ 1"
    fit = fitted(formula, d, family="exponential", prior=bl.prior("flat", "Intercept"))
    found = fit.kfold(k=2, progress=False).pointwise
    for _, rows in found.groupby("fold"):
        rest, own = d.drop(rows.index), d.loc[rows.index]
        law = stats.lomax((~rest.late).sum(), scale=rest.rt.sum())
        # The likelihoods' SD is under half their mean, and there are over 1,000 effective draws.
        assert_allclose(
            rows.elpd, np.where(own.late, law.logsf(own.rt), law.logpdf(own.rt)), atol=0.07
        )


def test_the_pre_fit_settles_when_well_measured_effects_are_highly_correlated():
    rng, g, x = np.random.default_rng(0), np.arange(4000) % 20, np.arange(4000) // 20 % 2 - 0.5
    level = rng.normal(size=20)
    slope = -0.4 * level + rng.normal(0, 0.1, 20)
    d = pd.DataFrame({"g": g, "x": x, "y": level[g] + slope[g] * x + rng.normal(0, 0.5, 4000)})
    found = prepare(bl.Model("y ~ x + (x | g)", d).checked.spec, False)[0].best.spreads[0]
    # An SD of 20 values is known to a sixth of itself, and the swings were threefold.
    assert_allclose(found.log_sd, np.log([level.std(), slope.std()]), atol=0.33)


def _skew_normal(mu, sigma, alpha):
    lean = np.sqrt(2 / np.pi) * alpha / np.hypot(1, alpha)
    omega = sigma / np.sqrt(1 - lean**2)
    return stats.skewnorm(alpha, mu - omega * lean, omega)


@pytest.mark.parametrize(
    ("family", "name", "law", "truth", "limit", "grid"),
    [
        ("skew_normal", "alpha", lambda a: _skew_normal(20, 2, a), 8, 4, (0.3, 4)),
        ("gamma", "shape", lambda a: stats.gamma(a, scale=20 / a), 45, 3, (25, 60)),
        ("negbinomial", "shape", lambda a: stats.nbinom(a, a / (a + 20)), 3000, 150, (5, 100)),
    ],
    ids=["skew_normal", "gamma", "negbinomial"],
)
def test_a_censored_row_far_in_a_short_tail_has_its_full_weight(
    family, name, law, truth, limit, grid
):
    y, is_late = law(truth).ppf((np.arange(600) + 0.5) / 600), limit > 20
    d = {"y": [limit, *y], "side": ["right" if is_late else "left", *["none"] * len(y)]}
    level = 20 if family == "skew_normal" else np.log(20)
    prior = [bl.prior(f"constant({level})", "Intercept"), bl.prior(f"uniform{grid}", name)]
    formulas = ["y | cens(side) ~ 1", *["sigma = 2"] * (family == "skew_normal")]
    draws = fitted(formulas, d, family=family, prior=prior).draws()[name]
    values = np.linspace(*grid, 300)
    laws = law(values[:, None])
    log = (laws.logpmf(y) if is_late else laws.logpdf(y)).sum(axis=1)
    log += (laws.logsf(limit) if is_late else laws.logcdf(limit))[:, 0]
    assert_mean(draws, special.softmax(log) @ values)
