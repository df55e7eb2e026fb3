"""A family that the package has never heard of needs one record and one entry, and nothing else."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayeslogit as bl
from bayeslogit.families import FAMILIES, Family, FamilyParameter
from bayeslogit.families.links import LOG
from bayeslogit.families.record import ABOVE_ZERO
from bayeslogit.families.responses import POSITIVE
from tests.evidence import test_marginal_likelihood as marginal
from tests.families import test_records as records
from tests.family_entries import ENTRIES, Entry
from tests.fit import test_every_call as every_call
from tests.handmade import frame, made_up_fit
from tests.program_cases import Case
from tests.sampling.test_log_density import largest_error
from tests.sampling.test_posteriors import assert_mean

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")


def log_density(y, at):
    alpha = at.parameters["alpha"]
    scaled = alpha * y * np.exp(-at.eta)
    return alpha * np.log(scaled) - scaled - np.log(y) - special.gammaln(alpha)


# A gamma distribution, under names that no shared code could know.
WAITING = Family(
    name="waiting",
    response=POSITIVE,
    parameters=(
        FamilyParameter("mu", (LOG,), ABOVE_ZERO),
        FamilyParameter(
            "alpha",
            (LOG,),
            ABOVE_ZERO,
            prior="gamma(2, 0.5)",
            intercept_prior="normal(1, 1)",
            moves_mean=False,
        ),
    ),
    log_density=log_density,
    draw=lambda rng, at: rng.gamma(at.parameters["alpha"], np.exp(at.eta) / at.parameters["alpha"]),
    mean=lambda at: np.exp(at.eta),
    to_link_scale=np.log,
    stan="gamma_lpdf({y} | {alpha}, {alpha} / {mu})",
)
ENTRY = Entry(
    WAITING,
    "rt",
    "rt ~ x + f + (1 | g)",
    lambda rng, eta: rng.gamma(3, np.exp(eta / 3) / 3),
    lambda y, p: stats.gamma.logpdf(y, p.alpha, scale=p.mu / p.alpha),
    {"alpha": 3},
)
D = frame()


@pytest.fixture(autouse=True)
def registered():
    FAMILIES.append(WAITING)
    yield
    FAMILIES.remove(WAITING)


@pytest.mark.parametrize(
    "shared_test",
    [
        records.test_the_density_is_scipys,
        records.test_draws_follow_the_density_and_average_to_the_mean,
        records.test_the_stated_facts_about_parameters_hold,
        every_call.test_each_call_gives_a_result_or_its_true_cause,
    ],
)
def test_it_passes_what_every_family_must(shared_test):
    shared_test(ENTRY)


@pytest.mark.parametrize(
    "guard",
    [
        records.test_every_family_has_one_entry,
        records.test_the_manual_lists_every_family_as_its_record_has_it,
        records.test_the_manual_lists_every_parameter_as_its_record_has_it,
    ],
)
def test_a_missing_entry_or_manual_line_is_noticed(guard):
    with pytest.raises(AssertionError):
        guard()


def test_its_response_and_parameters_are_checked():
    with pytest.raises(bl.DataError, match="of a waiting model must be a number above zero"):
        bl.Model("y ~ x", D, family="waiting")
    with pytest.raises(bl.FormulaError, match="alpha = 0 is out of range"):
        bl.Model(["rt ~ x", "alpha = 0"], D, family="waiting")
    with pytest.raises(bl.PriorError, match="ranges from 0 to inf"):
        bl.Model("rt ~ x", D, family="waiting", prior=bl.prior("uniform(-2, -1)", "alpha"))


def test_its_default_priors_follow_the_response():
    for unit in (1, 1000):
        priors = bl.Model("rt ~ x", D.assign(rt=unit * D.rt), family="waiting").priors.prior
        assert priors["alpha"] == "gamma(2, 0.5)"
        median = np.median(np.log(unit * D.rt))
        assert priors["b_Intercept"].startswith(f"student_t(3, {median:.6g}, ")


def test_its_predictions_means_loo_and_check_are_right():
    fit = made_up_fit("rt ~ f", family="waiting")
    draws = fit.draws()
    levels = np.exp(draws[["b_Intercept"]].values + np.c_[0 * draws.b_fb, draws.b_fb, draws.b_fc])
    mu, alpha = levels[:, D.f.map("abc".index)], draws[["alpha"]].values
    assert_allclose(fit.predict().values, mu)
    assert_allclose(fit.means("f", scale="response").values, levels)
    pointwise = stats.gamma.logpdf(D.rt, alpha, scale=mu / alpha)
    loo = fit.loo().pointwise
    assert_allclose(loo["elpd"] + loo["p"], special.logsumexp(pointwise, axis=0) - np.log(len(mu)))
    assert fit.check().get_xlabel() == "rt"
    plt.close("all")


def test_a_study_of_it_is_simulated():
    design = D.loc[D.index.repeat(30), ["x"]].reset_index(drop=True)
    truth = {"b_Intercept": 1, "b_x": 0.5, "alpha": 3}
    data = bl.Study("rt ~ x", design, truth, family="waiting").simulate(seed=1)
    standard = data.rt / np.exp(1 + 0.5 * data.x)
    assert stats.kstest(standard, stats.gamma(3, scale=1 / 3).cdf).pvalue > 1e-4


@pytest.mark.parametrize("formula", ["rt ~ x + (x | g)", ["rt ~ x + (1 | g)", "alpha ~ f"]])
def test_its_program_is_exact(formula):
    ENTRIES.append(ENTRY)
    try:
        assert largest_error(Case("waiting", formula, frame, {"family": "waiting"})) < 1e-4
    finally:
        ENTRIES.remove(ENTRY)


def test_its_marginal_likelihood_agrees_with_quadrature():
    marginal.test_every_family_agrees_with_quadrature(ENTRY, grouped=True)


def test_it_is_sampled_quickly_without_its_information_or_a_tuned_form():
    # With alpha known and a flat prior, the rate is Gamma(alpha rows, alpha sum of y).
    flat = bl.prior("flat", "Intercept")
    fit = bl.brm(["rt ~ 1", "alpha = 2"], D, family="waiting", prior=flat, seed=1, progress=False)
    assert_mean(np.exp(-fit.draws()["b_Intercept"]), 1 / D.rt.mean())
    fit = bl.brm(ENTRY.formula, D, family="waiting", seed=1, progress=False)
    assert fit.diagnostics.ok
    assert float(fit.idata["sample_stats"]["n_steps"].mean()) < 16
