"""The Stan text of each link and prior, evaluated by Stan, against the NumPy forms."""

import numpy as np
from numpy.testing import assert_allclose

from bayeslogit.families.links import LINKS
from bayeslogit.priors.text import read_distribution
from bayeslogit.sampling import engines
from tests.priors.test_laws import SCIPY


def evaluated(expressions, x):
    """Return each expression of `q[1]` at each value: (expression, value)."""
    code = f"""
    parameters {{ vector[1] q; }}
    model {{ q ~ std_normal(); }}
    generated quantities {{ vector[{len(expressions)}] found = [{", ".join(expressions)}]'; }}
    """
    return engines.load("embedded", code, {}).values(x[:, None], ["found"])["found"].T


def test_links():
    eta, links = np.array([-3.0, 0.2, 1.5]), LINKS.values()
    # Doubling would show up a text that lacks its brackets.
    inverses = evaluated([f"2 * {link.stan.format('q[1]')}" for link in links], eta)
    assert_allclose(inverses / 2, [link.inverse(eta) for link in links])
    slopes = evaluated([f"2 * {link.stan_log_derivative.format('q[1]')}" for link in links], eta)
    assert_allclose(slopes / 2, [link.log_derivative(eta) for link in links])


def test_priors():
    x, priors = np.array([0.05, 0.7]), [read_distribution(text) for text in SCIPY]
    priors = [prior for prior in priors if prior.stan]  # A uniform one adds only a constant.
    found = evaluated([prior.stan.replace("(", "_lpdf(q[1] | ") for prior in priors], x)
    assert_allclose(found, [prior.log_density(x) for prior in priors])
