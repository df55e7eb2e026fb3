"""Each prior distribution's record, against SciPy."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from bayeslogit.errors import PriorError
from bayeslogit.priors.distribution import FLAT, Distribution
from bayeslogit.priors.laws import LAWS
from bayeslogit.priors.text import read_distribution

SCIPY = {
    "student_t(3, 1, 2.5)": stats.t(3, 1, 2.5),
    "normal(-1, 0.5)": stats.norm(-1, 0.5),
    "cauchy(0.5, 2)": stats.cauchy(0.5, 2),
    "logistic(-1, 0.7)": stats.logistic(-1, 0.7),
    "uniform(-1, 1.5)": stats.uniform(-1, 2.5),
    "exponential(4)": stats.expon(scale=1 / 4),
    "gamma(2, 0.1)": stats.gamma(2, scale=10),
    "gamma(1, 2)": stats.expon(scale=1 / 2),
    "inv_gamma(0.4, 0.3)": stats.invgamma(0.4, scale=0.3),
    "lognormal(-1, 0.7)": stats.lognorm(0.7, scale=np.exp(-1)),
    "beta(1.5, 20)": stats.beta(1.5, 20),
    "beta(0.5, 1)": stats.beta(0.5, 1),
    "beta(1, 3)": stats.beta(1, 3),
}


def test_every_law_is_checked():
    others = {"lkj", "flat", "constant", "dirichlet"}
    assert {read_distribution(text).name for text in SCIPY} == LAWS.keys() - others


@pytest.mark.parametrize(
    ("text", "each"),
    [
        ("dirichlet(2)", [2, 2, 2]),
        ("dirichlet(1, 2, 4)", [1, 2, 4]),
        ("dirichlet(c(1, 2, 4))", [1, 2, 4]),
    ],
)
def test_dirichlet_has_one_concentration_or_one_for_each_share(text, each):
    shares = np.array([0.2, 0.3, 0.5])
    assert read_distribution(text).log_density(shares) == pytest.approx(
        stats.dirichlet(each).logpdf(shares)
    )


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("dirichlet(c(1, 0))", "above zero"),
        ("dirichlet()", "Write it as"),
        ("uniform(1, 1)", "below its upper end"),
        ("logistic(0, -1)", "above zero"),
        ("constant(1, 2)", "Write it as"),
    ],
)
def test_impossible_arguments_are_refused(text, fault):
    with pytest.raises(PriorError, match=fault):
        read_distribution(text)


@pytest.mark.parametrize("text", SCIPY)
def test_densities_are_normalised_and_vanish_outside_the_support(text):
    prior, x = read_distribution(text), np.array([-2, 0, 1e-3, 0.3, 0.99, 7])
    np.testing.assert_allclose(prior.log_density(x), SCIPY[text].logpdf(x), rtol=1e-12)
    assert prior.is_regular_at_zero == (0 < SCIPY[text].pdf(0) < np.inf)


@pytest.mark.parametrize("text", SCIPY)
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, np.inf), (0, 1), (0.9, np.inf)])
def test_quantiles_are_of_the_truncated_distribution(text, bounds):
    p, law = np.array([0.01, 0.16, 0.5, 0.99]), SCIPY[text]
    above, beyond = law.sf(bounds)
    found = law.sf(read_distribution(text).quantile(p, *bounds))
    np.testing.assert_allclose((above - found) / (above - beyond), p, rtol=1e-8)


def test_lkj_is_a_normalised_density_of_correlation_matrices():
    pair = Distribution("lkj", (2.5,)).log_density(np.array([[1, 0.3], [0.3, 1]]))
    assert pair == pytest.approx(stats.beta(2.5, 2.5, -1, 2).logpdf(0.3))
    # The 3 by 3 correlation matrices fill a volume of pi^2 / 2, and the 4 by 4, 32 pi^2 / 27.
    for size, volume in [(3, np.pi**2 / 2), (4, 32 * np.pi**2 / 27)]:
        uniform = Distribution("lkj", (1.0,)).log_density(np.eye(size))
        assert uniform == pytest.approx(-np.log(volume))


def test_stan_text_has_exact_numbers():
    assert read_distribution("student_t(3, 0, 2.5)").stan == "student_t(3, 0, 2.5)"
    assert Distribution("normal", (3e9, 0.1 + 0.2)).stan == (
        "normal(3000000000.0, 0.30000000000000004)"
    )
    assert read_distribution("lkj(2)").stan == "lkj_factor(2)"
    assert FLAT.stan is None


@pytest.mark.parametrize("parts", [("weibull", (1.0, 2.0)), ("normal", (1.0,))])
def test_an_unknown_prior_is_an_error(parts):
    with pytest.raises(PriorError, match="There is no prior"):
        Distribution(*parts)


def test_priors_do_not_import_scipy_stats():
    code = (
        "import sys; from bayeslogit.priors.text import read_distribution as read;"
        "read('gamma(2, 1)').quantile(0.5); assert 'scipy.stats' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
