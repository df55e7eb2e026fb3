"""A small model's posterior by annealed importance sampling, with no use of Stan or the pre-fit.

One group term may be there. Its effects are integrated out: exactly for a Gaussian response, and
otherwise by quadrature, but for the first level's. Modes are found by many climbs from afar.
"""

import numpy as np
from scipy import optimize, special, stats

from bayeslogit.families import Conditional, find_family
from bayeslogit.families.links import link_onto
from bayeslogit.model import CheckedModel

CLIMBS = 40
PARTICLES = 3000
NODES = 41


class Posterior:
    """The log density of unbounded values, for many rows of them at once."""

    def __init__(self, model: CheckedModel, side: int) -> None:
        """With `side` 1 or -1, only where the correlation is, or is not, near a limit."""
        self.side = side
        self.model, self.spec = model, model.spec
        spec, self.prior = self.spec, model.spec.coefficient_prior
        self.n = len(self.prior.scale)
        self.links = {one.name: one.link for one in spec.family.auxiliary}
        self.sizes = dict.fromkeys(spec.scalars, 1.0)
        for one in (one for one in spec.family.auxiliary if one.name in spec.scalars):
            self.links[one.name] = link_onto(
                *spec.scalars[one.name].range(*spec.possible_range(one))
            )
            if (one.size or one.is_scale) and np.isinf(self.links[one.name].inverse(np.inf)):
                self.sizes[one.name] = float(spec.scalars[one.name].quantile(np.array(0.5), 0))
        (self.block,) = spec.blocks or (None,)
        self.is_gaussian = spec.family is find_family("gaussian")
        y = spec.response.y
        is_measured = spec.family.response.is_continuous and spec.family.to_link_scale
        linear = spec.family.to_link_scale(y) if is_measured else np.array([-1.0, 1.0])
        self.unit = float(np.std(linear)) or 1.0
        # Values of 1 in these coordinates are large effects, whatever the columns' units.
        self.basis, start = np.eye(self.n), 0
        for predictor in spec.predictors:
            place = slice(start, start := start + predictor.X.shape[1])
            lead = np.ones((len(y), int(bool(spec.threshold_priors) and place.start == 0)))
            on_axis = np.hstack([lead, predictor.X])[~spec.catch_trials]
            root = np.linalg.qr(on_axis, mode="r") / np.sqrt(len(y))
            root *= np.sign(np.diag(root))[:, None]
            inverse = np.linalg.inv(root) * (self.unit if predictor.name in model.main else 1)
            self.basis[place, place] = inverse[lead.shape[1] :, lead.shape[1] :]
            if lead.size:
                self.basis[self.n - len(spec.threshold_priors) :, place] = -inverse[0, 1:]
        self.centre = np.zeros(self.n + len(spec.scalars))
        for name in model.main:
            if model.predictors[name].intercept:
                self.centre[model.prior.located.index(model.coefficient_names(name)[0])] = (
                    np.mean(linear) / self.unit
                )
        cuts = len(spec.threshold_priors)
        self.centre[self.n - cuts : self.n] = 4 * (np.arange(cuts) - (cuts - 1) / 2)
        self.size = len(self.centre)
        if self.block is not None:
            (self.covariance,) = spec.covariances[self.block]
            coded = spec.encoded.groups[self.block]
            self.Z, self.codes = coded.matrix, coded.codes
            self.m = self.Z.shape[1]
            self.is_correlated = self.covariance.cor_prior is not None
            self.size += self.m + self.is_correlated + (not self.is_gaussian)
            self.centre = np.pad(self.centre, (0, self.size - len(self.centre)))

    def parameters(self, free: np.ndarray) -> dict[str, np.ndarray]:
        """Return the model's parameters, under the summary's names."""
        model, located = self.model, free[:, : self.n] @ self.basis.T
        names = [name for one in model.predictors for name in model.coefficient_names(one)]
        named = dict(zip([*names, *model.threshold_names], located.T, strict=True))
        named |= self._scalars(free)
        if sticks := model.response_model.sticks:
            named["theta1"] = named.pop(*sticks)
        if self.block is not None:
            (block,), root = model.blocks, self._root(free)[0]
            sds = np.linalg.norm(root, axis=2)
            named |= dict(zip(block.sd.listed, sds.T, strict=True))
            for name in block.cor.listed:
                named[name] = np.sum(root[:, 0] * root[:, 1], axis=1) / sds.prod(axis=1)
            if not self.is_gaussian:
                named["first effect"] = self._first_effect(free, sds[:, 0])[0]
        return named

    def __call__(self, free: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            values = np.clip(free, -60, 60) if self.block is not None else free
            parts = np.array_split(values, len(free) // 250 + 1)
            total = np.concatenate([self._log_prior(p) + self._log_likelihood(p) for p in parts])
        return np.where(np.isfinite(total) & (values == free).all(axis=1), total, -np.inf)

    def _scalars(self, free: np.ndarray) -> dict[str, np.ndarray]:
        named = zip(self.spec.scalars, free[:, self.n :].T, strict=False)
        return {name: self.links[name].inverse(values) * self.sizes[name] for name, values in named}

    def _root(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a root of the block's covariance, and the log of its derivative's determinant."""
        logs = free[:, self.n + len(self.spec.scalars) :]
        root = np.exp(logs[:, : self.m, None]) * np.eye(self.m) * self.unit
        if not self.is_correlated:
            sizes = np.sqrt(np.mean(self.Z**2, axis=0))
            return root / sizes[:, None], 2 * logs[:, : self.m].sum(axis=1)
        root[:, 1] = root[:, 1, 1, None] * np.c_[np.tanh(logs[:, 2]), 1 / np.cosh(logs[:, 2])]
        whitener = np.linalg.qr(self.Z, mode="r") / np.sqrt(len(self.Z))
        if self.side < 0:
            whitener = np.diag(np.linalg.norm(whitener, axis=0))
        jacobian = 3 * (logs[:, :2].sum(axis=1) - np.linalg.slogdet(whitener)[1])
        jacobian -= 2 * np.log(np.cosh(logs[:, 2]))
        return np.linalg.inv(whitener) @ root, jacobian

    def _first_effect(self, free: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return it, and its log density, on a scale that is the SD's only while that is small."""
        share = 1 / np.hypot(1, sd / self.unit)
        return sd * share * free[:, -1], np.log(share) - (share * free[:, -1]) ** 2 / 2

    def _log_prior(self, free: np.ndarray) -> np.ndarray:
        prior, total = self.prior, np.zeros(len(free))
        located = free[:, : self.n] @ self.basis.T
        squares = ((located @ prior.matrix.T - prior.centre) / prior.scale) ** 2
        for one in np.unique(prior.batches):
            own, df = squares[:, prior.batches == one], prior.df[one]
            if np.isinf(df):
                total -= own.sum(axis=1) / 2
            else:
                total -= (df + own.shape[1]) / 2 * np.log1p(own.sum(axis=1) / df)
        cuts = located[:, self.n - len(self.spec.threshold_priors) :]
        cuts = cuts if self.spec.family.is_cumulative else located @ prior.ordered.T
        total[(np.diff(cuts) <= 0).any(axis=1)] = -np.inf
        for place, (name, value) in enumerate(self._scalars(free).items(), start=self.n):
            total += self.spec.scalars[name].log_density(value)
            total += self.links[name].log_derivative(free[:, place])
        if self.block is None:
            return total
        root, jacobian = self._root(free)
        own = np.linalg.inv(self.covariance.loadings) @ root
        sds = np.linalg.norm(own, axis=2)
        for law, sd in zip(self.covariance.sd_priors, sds.T, strict=True):
            total += law.log_density(sd) - (1 + self.is_correlated) * np.log(sd)
        if self.is_correlated:
            # From the free values, where 1 less the squared correlation has not cancelled.
            log_sine = (jacobian - np.log(np.cosh(free[:, -1]))) / 3 - np.log(sds).sum(axis=1)
            log_sine += 2 * np.log(self.unit) - np.linalg.slogdet(self.covariance.loadings)[1]
            total += 2 * (self.covariance.cor_prior.arguments[0] - 1) * log_sine
            total[self.side * (log_sine - np.log(0.3)) > 0] = -np.inf
        return total + jacobian

    def _log_likelihood(self, free: np.ndarray) -> np.ndarray:
        spec, located, linear, start = self.spec, free[:, : self.n] @ self.basis.T, {}, 0
        for predictor in spec.predictors:
            own = located[:, start : (start := start + predictor.X.shape[1])]
            linear[predictor.name] = own @ predictor.X.T + predictor.offset
        others = {name: np.array(value) for name, value in spec.fixed.items()}
        others |= {name: value[:, None] for name, value in self._scalars(free).items()}
        others |= {n: link.inverse(linear.pop(n)) for n, link in self.links.items() if n in linear}
        eta = linear.get("mu", np.stack(list(linear.values()), axis=-1))

        def density(eta: np.ndarray) -> np.ndarray:
            at = Conditional(
                spec.link,
                eta,
                others,
                located[:, start:],
                spec.response.trials,
                spec.response.known,
            )
            return spec.family.log_density(spec.response.y, at)

        if self.block is None:
            return density(eta).sum(axis=1)
        root, in_level = self._root(free)[0], np.eye(len(self.block.levels))[self.codes]
        if self.is_gaussian:
            return self._gaussian(spec.response.y - eta, root, others["sigma"][:, 0])
        first, total = self._first_effect(free, root[:, 0, 0])
        total += density(eta + first[:, None]) @ in_level[:, 0]
        nodes, weights = self._nodes(eta, root[:, 0, 0], in_level, others)
        each = density(eta + nodes[:, :, self.codes]) @ in_level
        return total + special.logsumexp(each + weights, axis=0)[:, 1:].sum(axis=1)

    def _nodes(self, eta, sd, in_level, others) -> tuple[np.ndarray, np.ndarray]:
        """Return (node, draw, level) effects that cover the prior and the data, and log weights."""
        family, y = self.spec.family, self.spec.response.y
        sizes, steps = in_level.sum(axis=0), np.linspace(-1, 1, NODES)[:, None, None]
        wanted = family.to_link_scale(y) if family.to_link_scale else 0 * y
        middle = (wanted - eta) @ in_level / sizes
        width = np.broadcast_to(others.get("sigma", 1.0), middle.shape)
        # Where prior and data together put the effects, dense in the middle and reaching far.
        shrink = sd[:, None] ** 2 / (sd[:, None] ** 2 + width**2 / sizes)
        inner = np.minimum(sd[:, None], width / np.sqrt(sizes))
        reach = np.arcsinh((5 * sd[:, None] + np.abs(shrink * middle)) / inner)
        nodes = shrink * middle + inner * np.sinh(reach * steps)
        spacing = np.log(inner * reach * np.cosh(reach * steps) / sd[:, None])
        return nodes, spacing - (nodes / sd[:, None]) ** 2 / 2

    def _gaussian(self, residuals: np.ndarray, root: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        total = -residuals.shape[1] * np.log(sigma)
        residuals, root = residuals / sigma[:, None], root / sigma[:, None, None]
        for level in range(len(self.block.levels)):
            own = residuals[:, self.codes == level]
            turn, factor = np.linalg.qr(self.Z[self.codes == level])
            along = own @ turn
            axes, sizes, _ = np.linalg.svd(factor @ root, full_matrices=False)
            squares = np.einsum("si,sij->sj", along, axes) ** 2 / (1 + sizes**2)
            total -= np.sum(squares + np.log1p(sizes**2), axis=1) / 2
            total -= np.sum((own - along @ turn.T) ** 2, axis=1) / 2
        return total


def _peaks(posterior: Posterior, rng: np.random.Generator) -> list:
    """Return a Student's t around each peak that the climbs reach, with Laplace's log mass."""
    size, found = posterior.size, []
    steps = 1e-5 * np.eye(size)

    def downhill(point):
        values = -posterior(np.vstack([point, point + steps, point - steps])).clip(min=-1e12)
        return values[0], (values[1 : size + 1] - values[size + 1 :]) / 2e-5

    for number in range(CLIMBS):
        starts = posterior.centre + rng.normal(0, 1 + number % 4, (200, size))
        best = optimize.minimize(
            downhill, starts[np.isfinite(posterior(starts)).argmax()], jac=True
        )
        if best.fun > 1e11 or any(abs(best.fun - height) < 1e-3 for height, *_ in found):
            continue
        slopes = [downhill(best.x + s)[1] - downhill(best.x - s)[1] for s in 10 * steps]
        stiffness, axes = np.linalg.eigh((slopes + np.transpose(slopes)) / 4e-4)
        stiffness = np.abs(stiffness).clip(0.1, 1e9)
        law = stats.multivariate_t(
            best.x, 1.5 * axes / stiffness @ axes.T, df=3, allow_singular=True
        )
        found.append((best.fun, law, -best.fun - np.log(stiffness).sum() / 2))
    most = max(mass for *_, mass in found)
    return [(law, mass - most) for _, law, mass in found if mass > most - 15]


def reference_draws(model: CheckedModel, seed: int, moves: int) -> dict[str, np.ndarray]:
    """Return draws of every parameter in the summary. More `moves` make them more independent."""
    rng = np.random.default_rng(seed)
    # A prior at x = 0 has a funnel in centred columns, and the data have one in the others.
    is_split = any(one.correlated and not model.prior.is_standardised(one) for one in model.blocks)
    sides = [Posterior(model, side) for side in ((1, -1) if is_split else (0,))]
    parts, masses = zip(*(_annealed(side, rng, moves) for side in sides), strict=True)
    chosen = rng.choice(len(parts), PARTICLES, p=special.softmax(masses))
    return {name: np.choose(chosen, [part[name] for part in parts]) for name in parts[0]}


def _annealed(posterior: Posterior, rng: np.random.Generator, moves: int) -> tuple[dict, float]:
    """Return draws, and the log of the density's integral."""
    laws, masses = zip(*_peaks(posterior, rng), strict=True)
    # Each peak also gets a far wider proposal, for a ridge or a plateau that leads away from it.
    laws += tuple(stats.multivariate_t(one.loc, 30 * one.shape, 1, True) for one in laws)
    shares = np.outer([0.7, 0.3], special.softmax(np.array(masses) / 2)).ravel()

    def propose() -> np.ndarray:
        counts = rng.multinomial(PARTICLES, shares)
        drawn = [
            law.rvs(n, rng).reshape(n, posterior.size)
            for law, n in zip(laws, counts, strict=True)
            if n
        ]
        return rng.permutation(np.vstack(drawn))

    def densities(points: np.ndarray) -> np.ndarray:
        each = [np.log(share) + law.logpdf(points) for law, share in zip(laws, shares, strict=True)]
        start = special.logsumexp(each, axis=0)
        return np.c_[start, posterior(points) - start]

    points, heat, mass = propose(), 0.0, 0.0
    logs = densities(points)
    while heat < 1:
        # The longest step that leaves a third of the particles effective.
        for step in (1 - heat) * 0.7 ** np.arange(60):
            weights = special.softmax(step * logs[:, 1])
            if 1 / np.sum(weights**2) > np.isfinite(logs[:, 1]).sum() / 3:
                break
        mass += special.logsumexp(step * logs[:, 1]) - np.log(PARTICLES)
        heat, kept = heat + step, rng.choice(PARTICLES, PARTICLES, p=weights)
        points, logs, heat = points[kept], logs[kept], round(heat, 12)
        for move in range(moves * (1 + 2 * (heat == 1))):
            others, bonus = rng.permutation(points), 0.0
            if is_fresh := move % 3 == 0:  # These keep the modes' shares right.
                new = propose()
            elif move % 3 == 1:
                jumps = others - rng.permutation(points)
                new = points + jumps * 10 ** rng.uniform(-1.3, 0, (PARTICLES, 1))
            else:  # A stretch away from another particle, or towards it, travels along a tail.
                logs_of_stretch = rng.normal(0, 0.5, PARTICLES)
                new = others + np.exp(logs_of_stretch)[:, None] * (points - others)
                bonus = posterior.size * logs_of_stretch * (others != points).any(axis=1)
            new_logs = densities(new)
            gain = (new_logs - logs) @ [not is_fresh, heat] + bonus
            taken = np.log(rng.random(PARTICLES)) < gain
            points[taken], logs[taken] = new[taken], new_logs[taken]
    return posterior.parameters(points), mass
