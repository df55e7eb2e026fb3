"""Stan's log density against one written here from the model's definition.

The program's coordinates are mapped to the model's parameters by the program itself, and the
Jacobian of that map is taken by finite differences. So nothing here knows how the map works.
"""

import re
from functools import partial

import numpy as np
import pytest
from scipy import linalg, special, stats

from bayeslogit.coefficients.parameters import population_effects
from bayeslogit.sampling import engines
from bayeslogit.sampling.check import check_engine
from bayeslogit.sampling.density import both_densities, log_prior_constant
from bayeslogit.sampling.values import as_draws, read_values, variables
from tests.family_entries import INVERSE_LINKS, entry_of
from tests.program_cases import CASES, FAR_FROM_ZERO, find
from tests.wrapped_cases import WRAPPED

# stanli warns when part of a program falls to its slow interpreter.
pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning:bayeslogit.sampling.engines.embedded"
)
STEP = 1e-5


def scipy_law(prior):
    laws = {
        "student_t": stats.t,
        "normal": stats.norm,
        "cauchy": stats.cauchy,
        "exponential": lambda rate: stats.expon(scale=1 / rate),
        "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
        "inv_gamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
        "lognormal": lambda centre, scale: stats.lognorm(scale, scale=np.exp(centre)),
        "beta": stats.beta,
        "logistic": stats.logistic,
        "uniform": lambda low, high: stats.uniform(low, high - low),
    }
    return laws[prior.name](*prior.arguments)


def log_prior(prior, value, bounds=(-np.inf, np.inf)):
    if prior.name in ("flat", "constant"):
        return 0
    law, bounds = scipy_law(prior), np.clip(bounds, prior.lb, prior.ub)
    assert bounds[0] <= value <= bounds[1]
    return law.logpdf(value) - np.log(np.diff(law.cdf(bounds))[0])


def log_lkj(cor, eta):
    """Lewandowski, Kurowicka and Joe (2009), with the constant as a ratio of gamma functions."""
    size, shape = len(cor), eta + (len(cor) - 1) / 2
    constant = size * special.gammaln(shape) - special.multigammaln(shape, size)
    return (eta - 1) * np.linalg.slogdet(cor)[1] + constant


def log_likelihood(model, linear, scalars, thresholds):
    family, response = model.family, model.response
    parameters = dict(model.fixed) | scalars
    for one in family.auxiliary:
        if one.name in linear:
            parameters[one.name] = INVERSE_LINKS[one.link.name](linear[one.name])
    eta = np.column_stack([linear[name] for name in model.main])
    eta = eta if family.response.eta_by_category or family.components else eta[:, 0]
    parameters |= {name: parameters[to] for name, to in model.response_model.tied.items()}
    arguments = model.link.name, eta, parameters, thresholds, response.trials, response.known
    return entry_of(family).log_density(response.y, *arguments)


def located(model, draws):
    """Return every predictor's coefficients, and then any thresholds."""
    parts = [draws[term.b.name] for term in model.population.values()]
    return [*parts, draws["thresholds"]] if model.threshold_names else parts


def log_coefficient_prior(model, draws, i):
    """Stated priors as brms defines them, and the others as the model says that they are."""
    named, total = population_effects(model, draws), 0.0
    on_axis = ~model.catch_trials
    for name, design in model.predictors.items():
        b = draws[model.population[name].b.name]
        at_means = b @ model.encoded.X[name][on_axis].mean(axis=0)
        if design.centred:
            named[model.coefficient_names(name)[0]] = at_means
        if name == "mu":
            named |= {cut: named[cut] - at_means for cut in model.threshold_names}
    names = [name for one in model.predictors for name in model.coefficient_names(one)]
    singles = {name: model.prior.single(name) for name in [*names, *model.threshold_names]}
    total += sum(log_prior(law, named[name][0, i]) for name, law in singles.items() if law)
    prior = model.spec.coefficient_prior
    total += np.linalg.slogdet(prior.matrix)[1]
    total += special.gammaln(len(model.threshold_names) + 1) * model.family.is_cumulative
    if (ordered := model.response_model.ordered) and model.family.components:
        total += special.gammaln(len(ordered) + 1)  # Their default priors are all the same.
    elif ordered:
        lower, upper = (singles[model.coefficient_names(name)[0]] for name in ordered)
        below = scipy_law(lower).cdf
        is_constant = upper.name == "constant"
        total -= np.log(below(*upper.arguments) if is_constant else scipy_law(upper).expect(below))
    values = prior.matrix @ np.concatenate(located(model, draws), -1)[0, i]
    for one in set(prior.batches[[law is None for law in singles.values()]]):
        own = prior.batches == one
        law = stats.multivariate_t(prior.centre[own], np.diag(prior.scale[own] ** 2), prior.df[one])
        total += law.logpdf(values[own])
    return total


def log_posterior(model, draws, sources, i, prior_only):
    spec, total = model.spec, log_coefficient_prior(model, draws, i)
    b = {name: draws[term.b.name][0, i] for name, term in model.population.items()}
    linear = {p.name: p.X @ b[p.name] + p.offset for p in spec.predictors}
    for covariance, drawn in sources:
        sd, cor, effects = (values[0, i] for values in drawn)
        total += sum(
            map(partial(log_prior, bounds=(0, np.inf)), covariance.sd_priors, sd, strict=True)
        )
        total += stats.multivariate_normal(cov=cor).logpdf(effects / sd).sum()
        total -= len(effects) * np.log(sd).sum()
        if covariance.cor_prior:
            total += log_lkj(cor, *covariance.cor_prior.arguments)
    for block, coded in spec.encoded.groups.items():
        for m, (name, _) in enumerate(block.coefficients):
            linear[name] = (
                linear[name] + coded.matrix[:, m] * draws[block.r.name][0, i, coded.codes, m]
            )
    scalars = {name: draws[name][0, i] for name in model.scalars}
    bounds = {one.name: one.bounds for one in spec.family.auxiliary}
    total += sum(log_prior(spec.scalars[name], x, bounds[name]) for name, x in scalars.items())
    if prior_only:
        return total
    weights = 1 if spec.response.weights is None else spec.response.weights
    thresholds = draws["thresholds"][0, i] if model.threshold_names else None
    return total + np.sum(weights * log_likelihood(model, linear, scalars, thresholds))


def with_priors(unknowns, draws, components):
    """Yield each covariance with the SDs, correlations and effects that its priors are about."""
    for component, drawn in zip(unknowns.components, components, strict=True):
        loadings, block = component.covariance.loadings, component.block
        if np.array_equal(loadings, np.eye(len(loadings))):
            yield component.covariance, [draws[one.name] for one in block.parameters]
        else:
            root, effects = component.rotation @ drawn.root, drawn.effects @ component.rotation.T
            yield component.covariance, list(block.from_root(root, effects).values())


def as_matrix(model, draws, sources):
    """Return the parameters that are not constants."""
    is_free = [not model.prior.is_constant(name) for name in model.prior.located]
    parts = [np.concatenate(located(model, draws), axis=-1)[..., np.array(is_free, dtype=bool)]]
    parts += [draws[name][..., None] for name in model.scalars if not model.prior.is_constant(name)]
    for covariance, (sd, cor, effects) in sources:
        is_free = [law.name != "constant" for law in covariance.sd_priors]
        parts += [sd[..., is_free], effects.reshape(1, sd.shape[1], -1)]
        if covariance.cor_prior:
            parts.append(cor[..., *np.tril_indices(sd.shape[-1], -1)])
    return np.concatenate(parts, axis=-1)[0]


class Stan:
    def __init__(self, unknowns, code, data, dimension):
        self.unknowns, self.size = unknowns, dimension
        self.engine = engines.load("embedded", code, data)

    def density(self, points):
        """Return the log density and its gradient."""
        return map(np.array, zip(*map(self.engine.log_density, points), strict=True))

    def draws(self, points):
        values = self.engine.values(points, variables(self.unknowns))
        theta, components = read_values(self.unknowns, {k: v[None] for k, v in values.items()})
        draws = as_draws(self.unknowns, theta, components)
        return draws, list(with_priors(self.unknowns, draws, components))


def mismatch(stan, model, point, prior_only):
    """Return Stan's log density of the model's parameters at a point, less the one above."""
    steps = STEP * np.eye(stan.size)
    draws, sources = stan.draws(np.vstack([point, point + steps, point - steps]))
    ahead, behind = np.split(as_matrix(model, draws, sources)[1:], 2)
    jacobian = (ahead - behind).T / (2 * STEP)

    # Helper variables add directions that leave the parameters alone. Integrate them out: the
    # density is Gaussian along them, which the second differences confirm.
    spare = linalg.null_space(jacobian / np.linalg.norm(jacobian, axis=1)[:, None]).T
    assert len(spare) == stan.size - len(jacobian)
    density, gradient = stan.density(np.vstack([point, point + spare, point + 2 * spare]))
    slope, once, twice = np.split(gradient @ spare.T, [1, 1 + len(spare)])
    np.testing.assert_allclose(slope - once, once - twice, atol=1e-4)
    integral = (
        slope[0] @ np.linalg.solve(slope - once, slope[0]) - np.linalg.slogdet(slope - once)[1]
    )
    integral += len(spare) * np.log(2 * np.pi)

    volume = np.linalg.slogdet(np.vstack([jacobian, spare]))[1]
    return density[0] + integral / 2 - volume - log_posterior(model, draws, sources, 0, prior_only)


def spoilt(data, rng):
    """Return the data with the pre-fit wrong in every part."""
    data = dict(data)
    for name, value in list(data.items()):
        if re.match(
            "shear|score|(helper_)?nesting|sd_unit|scale|(shift|stretch)_by_rate|pull", name
        ):
            data[name] = value * rng.uniform(0.8, 1.2, value.shape)
        elif re.match("information_root", name):
            data[name] = value + np.abs(value).max() * rng.normal(size=value.shape)
        elif re.match("information", name):
            data[name] = (value.T * rng.uniform(1, 3, len(value))).T
        elif re.match("coupling", name):
            data[name] = value * rng.uniform(0.1, 0.2, value.shape)
        elif re.match("site", name):
            data[name] = 0.4 * value
        elif name.startswith("origin_"):
            data[name] = value + rng.normal(0, 0.5 * data[name.replace("origin", "scale")])
    if size := len(data.get("origin", ())):
        data["origin"] = data["origin"] + data["basis"] @ rng.normal(0, 0.5, size)
        turn = np.eye(size) + rng.normal(0, 0.3 / np.sqrt(size), (size, size))
        data["basis"] = data["basis"] @ turn
    return data


def largest_error(case, *, prior_only=False, spoil=False, edit=lambda code: code):
    """Return the mismatch between two points. That of central differences is near STEP squared."""
    rng = np.random.default_rng(1)
    model, unknowns, program = case.prepared(prior_only)
    data = spoilt(program.data, rng) if spoil else program.data
    stan = Stan(unknowns, edit(program.code), data, program.dimension)
    check_engine(stan.engine, program.dimension, model, unknowns)
    first, second = rng.normal(size=(2, stan.size))
    if unknowns.components and data["sd_unit_1"][0] > 1e-6 and data["origin_1"][0] < 30:
        # The first SD's sign is flipped at one of the points.
        second[unknowns.P] = -2 * data["origin_1"][0] / data["scale_1"][0]

    steps = STEP * np.eye(stan.size)
    density, gradient = stan.density(np.vstack([first, first + steps, first - steps]))
    ahead, behind = np.split(density[1:], 2)
    np.testing.assert_allclose(gradient[0], (ahead - behind) / (2 * STEP), atol=1e-5, rtol=1e-5)
    gaps = [mismatch(stan, model, point, prior_only) for point in (first, second)]
    if not spoil:  # With the constants that a marginal likelihood adds, nothing is left.
        sampled, whole = both_densities(stan.engine, model, unknowns, first[None])[:, 0]
        gaps.append(sampled - whole - program.log_constant - log_prior_constant(model.spec))
    return np.ptp(gaps)


@pytest.mark.parametrize("case", [*CASES, *WRAPPED], ids=lambda case: case.id)
def test_the_density_and_its_gradient_are_exact(case):
    assert largest_error(case) < 1e-4


@pytest.mark.parametrize("case", [one for one in CASES if not one.is_brief], ids=lambda one: one.id)
def test_they_stay_exact_with_a_wrong_pre_fit(case):
    assert largest_error(case, spoil=True) < 1e-4


@pytest.mark.parametrize(
    "text",
    ["x*a + between", "(condition|subject)", "factor(k)", "(x|g/h)", "(x|g)', 'disc", "w||g"],
)
def test_every_choice_of_signs_is_a_copy_of_the_posterior(text):
    _, unknowns, program = find(text).prepared()
    stan, floors = (
        Stan(unknowns, program.code, program.data, program.dimension),
        program.coordinates.floors,
    )
    rng = np.random.default_rng(2)
    points = rng.normal(0, 0.5, (8, stan.size))
    signed = np.isfinite(floors)
    mirrored = signed & (rng.random(points.shape) < 0.5)
    points = np.where(mirrored, 2 * floors - points, points)
    folded = program.coordinates.with_positive_sds(points)
    assert (folded >= floors).all()
    np.testing.assert_allclose(next(stan.density(folded)), next(stan.density(points)), rtol=1e-9)


@pytest.mark.parametrize("text", ["x*a + between", "(x|i|g)", "(x + w + a|g)", "cumulative"])
def test_the_prior_alone_is_exact(text):
    assert largest_error(find(text), prior_only=True) < 1e-4


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("x*a + between", "sum(log(shrinkage))"),
        ("x*a + between", "sum(log(diagonal(root)))"),
        ("(condition|subject) + (1|g)", "J * sum(log(diagonal(flipped)))"),
        ("(condition|subject) + (1|g)", "sum(log(helper_sd))"),
    ],
)
def test_a_dropped_term_of_the_jacobian_is_noticed(text, term):
    assert largest_error(find(text), edit=lambda code: code.replace(term, "0")) > 1e-3


@pytest.mark.parametrize(
    "case", [one for one in CASES if FAR_FROM_ZERO[0] in one.options.get("prior", ())]
)
def test_the_cases_far_from_zero_are_sampled_in_other_columns(case):
    assert any(one.is_rotated.any() for one in case.prepared()[1].components)
