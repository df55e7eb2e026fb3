"""The map from q, where NUTS moves, to the model's parameters: its constants and its Stan."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayeslogit.families.links import LOG
from bayeslogit.model.prior_draws import LEAST_SD
from bayeslogit.program.bends import Bends
from bayeslogit.program.names import Names
from bayeslogit.program.unknowns import Component, Unknowns, spans
from bayeslogit.util.stan_source import StanSource, number, span

# From here on it is quicker to factorise level by level than all levels at once, and far smaller.
_MANY_COEFFICIENTS = 12


@dataclass(frozen=True, eq=False)
class Site:
    """What the data say about one component's effects, as a Gaussian."""

    information: np.ndarray  # (level, M, M), or (M, M) if the levels share it
    coupling: np.ndarray  # (level, M, helper)
    score: np.ndarray  # at zero: for the effects as they stand in u, then for the helpers
    nesting: sparse.csr_array  # how the earlier components' effects lessen that score

    @property
    def mean_information(self) -> np.ndarray:
        return self.information.reshape(-1, *self.information.shape[-2:]).mean(axis=0)

    @property
    def is_level_by_level(self) -> bool:
        """Whether its map takes each level alone, from the last coefficient to the first."""
        has_own = self.information.ndim == 3 and self.information.any()
        return bool(has_own and self.coupling.shape[1] >= _MANY_COEFFICIENTS)


@dataclass(frozen=True, eq=False)
class ComponentMap:
    """The SDs are `sd_unit * sinh(.)` of the first free values, and the correlations the rest."""

    origin: np.ndarray
    scale: np.ndarray
    sd_unit: np.ndarray
    site: Site


@dataclass(frozen=True, eq=False)
class Stretch:
    """The log of a latent scale's unit, and what follows it."""

    at: int | None  # the place in theta that sets it, unless the asymptotes do
    by_rate: np.ndarray  # how it rises with each asymptote
    shift: np.ndarray  # how theta moves with it, where it is not multiplied


@dataclass(frozen=True, eq=False)
class Coordinates:
    """They never change the posterior. They set the speed, and the mode that chains start in."""

    origin: np.ndarray  # of theta, with u at zero
    basis: np.ndarray
    shear: np.ndarray  # how theta gives way to u
    centre: np.ndarray  # of theta, with u at its estimate
    scale_at: int | None  # the place in theta of the log of a residual SD
    shift_by_rate: np.ndarray  # how theta moves with each asymptote
    stretch: Stretch | None
    components: list[ComponentMap]
    bends: Bends | None

    @property
    def places(self) -> list[slice]:
        """Where in q stand theta, and then each component's free values and its effects."""
        sizes = [size for one in self.components for size in (len(one.origin), len(one.site.score))]
        return spans([len(self.origin), *sizes])

    @property
    def floors(self) -> np.ndarray:
        """The value of each element of q at which an SD changes sign; -inf for the others."""
        floors = np.full(self.places[-1].stop, -np.inf)
        for own, place in zip(self.components, self.places[1::2], strict=True):
            size = len(own.sd_unit)
            floors[place][:size] = -own.origin[:size] / own.scale[:size]
        return floors

    def with_positive_sds(self, q: np.ndarray) -> np.ndarray:
        """Return the points with no negative SD that give the same parameters as the rows of q."""
        q, places = q.copy(), self.places
        for own, place, effects in zip(self.components, places[1::2], places[2::2], strict=True):
            levels, size, _ = own.site.coupling.shape
            free = own.origin + own.scale * q[:, place]
            signs = np.where(free[:, :size] < 0, -1.0, 1.0)
            pairs = (signs[:, :, None] * signs[:, None])[:, *np.tril_indices(size, -1)]
            free *= np.hstack([signs, pairs])[:, : len(own.origin)]
            q[:, place] = (free - own.origin) / own.scale
            q[:, effects.start : effects.start + levels * size] *= (
                np.tile(signs[:, ::-1], levels)
                if own.site.is_level_by_level
                else np.repeat(signs, levels, axis=1)
            )
        return q


class Transport:
    """Writes the `transformed parameters` block: its variables and its statements."""

    def __init__(
        self, unknowns: Unknowns, coordinates: Coordinates, source: StanSource, names: Names
    ) -> None:
        self.unknowns, self.map, self.source = unknowns, coordinates, source
        self.variables: list[str] = []
        self.statements: list[str] = []
        self.log_constant = 0.0  # what `log_jacobian` leaves out
        # The pre-fit's residual SD over the present one, as a factor.
        self._ratio = "" if coordinates.scale_at is None else "sigma_ratio * "
        self._population()
        for k, component in enumerate(unknowns.components):
            self._component(k, component, coordinates.components[k])
        self._bend()
        self._parameters(names)

    def _data(self, name: str, value: np.ndarray) -> str:
        return self.source.declare(name, value)

    def _add(self, *statements: str) -> None:
        self.statements += statements

    def _population(self) -> None:
        size, at = self.unknowns.P, self.map.scale_at
        if not size:
            return
        self.variables.append(f"vector[{size}] theta;  // the population's parameters, unbounded")
        self._add(f"theta = {self._data('basis', self.map.basis)} * q[1:{size}];")
        self.log_constant += np.linalg.slogdet(self.map.basis)[1]
        if at is not None:
            log_ratio = f"theta[{at + 1}]"
            (name,) = (name for name, place in self.unknowns.scalars.items() if place == at)
            link = self.unknowns.parameters[name].link
            if link is not LOG:
                usual = self.map.origin[at]
                sigma = link.stan.format(f"({log_ratio} + ({number(usual)}))")
                log_ratio = f"log({sigma} / {number(float(link.inverse(usual)))})"
            self._add(f"real sigma_ratio = exp(-{log_ratio});  // the pre-fit's, over this one")
            if (main := self.unknowns.coefficients[self.unknowns.main[0]]).stop:
                self._add(
                    f"{span('theta', main)} = {span('theta', main)} / sigma_ratio;",
                    f"log_jacobian += {main.stop} * {log_ratio};",
                )
        self._add(f"theta += {self._data('origin', self.map.origin)};")

    def _component(self, k: int, component: Component, own: ComponentMap) -> None:
        n, levels, size = k + 1, component.n_levels, component.size
        free, effects = (span("q", place) for place in self.map.places[2 * k + 1 : 2 * k + 3])
        origin, scale = self._data(f"origin_{n}", own.origin), self._data(f"scale_{n}", own.scale)
        unit = self._data(f"sd_unit_{n}", own.sd_unit)
        self.variables += [
            f"vector[{size}] sd_{n};",
            f"matrix[{size}, {size}] root_{n};  // of the effects' covariance",
            f"matrix[{levels}, {size}] z_{n};  // standardised effects",
        ]
        self._add(
            "",
            f"vector[{len(own.origin)}] free_{n} = {origin} + {scale} .* {free};",
            f"vector[{size}] signed_sd_{n} = {unit} .* sinh(free_{n}[1:{size}]);",
        )
        self.log_constant += np.log(own.scale).sum() + np.log(own.sd_unit).sum()
        if component.has_bounded_sds:
            self._bound_sds(n, component, own)
        else:
            self._add(f"log_jacobian += sum(log(cosh(free_{n}[1:{size}])));")
        self.log_constant -= own.site.coupling.shape[2] * np.log(2 * np.pi) / 2  # of the helpers
        factor = f"identity_matrix({size})"
        if component.covariance.cor_prior:
            factor, values = f"L_{n}", f"free_{n}[{size + 1}:{len(own.origin)}], {size}"
            self.variables.append(f"matrix[{size}, {size}] L_{n};  // of their correlations")
            self._add(
                f"L_{n} = cholesky_factor_corr_constrain({values});",
                f"log_jacobian += correlation_log_volume({values});",
            )
        self._add(f"root_{n} = diag_pre_multiply(signed_sd_{n}, {factor});")
        if own.site.information.any():
            count = levels * size
            call = self._map(n, own.site, effects, factor)
            self._add(
                f"vector[{count + 1}] mapped_{n} = {call};",
                f"log_jacobian += mapped_{n}[{count + 1}];",
            )
            effects = f"mapped_{n}[1:{count}]"
        self._add(
            f"z_{n} = to_matrix({effects}, {levels}, {size});",
            f"matrix[{levels}, {size}] u_{n} = z_{n} * root_{n}';",
        )

    def _bound_sds(self, n: int, component: Component, own: ComponentMap) -> None:
        for m, (low, high) in enumerate(component.sd_ranges):
            sd, free = f"signed_sd_{n}[{m + 1}]", f"free_{n}[{m + 1}]"
            if low == high:
                self._add(f"{sd} = {number(max(low, LEAST_SD))};")
                self._leave_unused(free, own.origin[m], number(own.scale[m]))
                continue
            self._add(f"log_jacobian += log(cosh({free}));")
            if np.isfinite(high):
                squeeze = f"log1p(square({sd} / {number(high - low)}))"
                self._add(
                    f"log_jacobian += -1.5 * {squeeze};", f"{sd} = {sd} * exp(-0.5 * {squeeze});"
                )
            if low:
                self._add(f"{sd} = {number(low)} + abs({sd});")

    def _leave_unused(self, value: str, centre: float, sd: str) -> None:
        """Give a normal density, which integrates to one, to what a constant has replaced."""
        self._add(
            f"log_jacobian += -0.5 * square(({value} - ({number(centre)})) / ({sd})) - log({sd});"
        )
        self.log_constant -= np.log(2 * np.pi) / 2

    def _map(self, n: int, site: Site, q: str, factor: str) -> str:
        """Return a call of the cheapest map that suits the site."""
        (levels, size, _), sd = site.coupling.shape, f"{self._ratio}signed_sd_{n}"
        start = f"{q}, {self._score(n, site)}, {sd}"
        if size == 1:
            information = self._data(f"information_{n}", site.information.ravel())
            coupling = self._data(f"coupling_{n}", site.coupling[:, 0])
            return f"map_single({start}[1], {information}, {coupling})"
        if site.information.ndim == 2:
            root = self._data(f"information_root_{n}", _root(site.information))
            coupling = self._data(f"coupling_{n}", site.coupling.mT.reshape(-1, size))
            return f"map_shared({start}, {factor}, {root}, {coupling}, {levels})"
        if site.is_level_by_level:
            information = self._data(f"information_{n}", site.information[:, ::-1, ::-1])
            stacked = site.coupling[:, ::-1].reshape(levels * size, site.coupling.shape[2])
            coupling = self._data(f"coupling_{n}", stacked)
            return f"map_each_level({start}, {factor}, {information}, {coupling})"
        bordered = np.dstack([site.information, np.zeros((levels, size, 1)), site.coupling])
        return (
            f"map_all_levels({start}, {factor}, {self._data(f'site_{n}', bordered.swapaxes(0, 1))})"
        )

    def _score(self, n: int, site: Site) -> str:
        score = self._data(f"score_{n}", site.score)
        if not site.nesting.nnz:
            return self._ratio + score
        # An effect depends on few outer effects, which are gathered. A helper may depend on all.
        count, outer = len(site.coupling) * site.coupling.shape[1], f"outer_{n}"
        used = site.nesting.indices.max() + 1
        earlier = [k for k, place in enumerate(self.unknowns.effects) if place.start < used]
        width = self.unknowns.effects[earlier[-1]].stop
        self._add(f"vector[{width}] {outer} = {_joined(earlier)};")
        values, columns = _padded_rows(site.nesting[:count])
        places = self._data(f"outer_place_{n}", columns.T.ravel() + 1)
        gathered = f"to_matrix({outer}[{places}], {count}, {values.shape[1]})"
        explained = f"rows_dot_product({self._data(f'nesting_{n}', values)}, {gathered})"
        if len(site.score) > count:
            helpers = self._data(f"helper_nesting_{n}", site.nesting[count:, :width].toarray())
            explained = f"append_row({explained}, {helpers} * {outer})"
        self._add(f"vector[{len(site.score)}] left_{n} = {score} - {explained};")
        return f"{self._ratio}left_{n}"

    def _bend(self) -> None:
        """Make theta follow u, and straighten what the pre-fit's Gaussian would leave curved."""
        unknowns, centre = self.unknowns, self.map.centre
        if unknowns.components:
            self._add("")
        if self.map.shear.any():
            effects = _joined(list(range(len(unknowns.components))))
            self._add(f"theta -= {self._data('shear', self.map.shear)} * {effects};")
        for name, at in unknowns.scalars.items():
            if sign := unknowns.parameters[name].skew:
                value, middle, lean = f"theta[{at + 1}]", number(centre[at]), f"lean_{at + 1}"
                self._add(
                    f"real {lean} = {sign} * log(4) * ({value} - ({middle}));",
                    f"{value} = {middle} + ({sign}) * log(log1p_exp({lean}) / log(2));",
                    f"log_jacobian += log_inv_logit({lean}) - log(log1p_exp({lean}));",
                )
                self.log_constant += np.log(np.log(4))
        if asymptotes := unknowns.asymptotes:
            links = {at: unknowns.parameters[name].link for name, at in asymptotes.items()}
            rates = ", ".join(link.stan.format(f"theta[{at + 1}]") for at, link in links.items())
            usual = np.array([link.inverse(centre[at]) for at, link in links.items()])
            self._add(
                f"vector[{len(links)}] rates = [{rates}]' - {self._data('usual_rates', usual)};",
                f"theta += {self._data('shift_by_rate', self.map.shift_by_rate)} * rates;",
            )
        if self.map.stretch:
            self._stretch(self.map.stretch)
        if self.map.bends:
            self._keep_within(self.map.bends)
        first, stop = unknowns.increasing.start + 1, unknowns.increasing.stop
        if stop > first:
            log_gaps = span("theta", slice(first, stop))
            self._add(
                f"log_jacobian += sum({log_gaps});  // the logs of the gaps between thresholds",
                f"{log_gaps} = theta[{first}] + cumulative_sum(exp({log_gaps}));",
            )

    def _keep_within(self, bends: Bends) -> None:
        """Bend combinations of the coefficients into their ranges, or set them to constants."""
        count, main = len(bends.each), self.unknowns.coefficients[self.unknowns.main[0]]
        knock_on = self._data("knock_on", np.tril(bends.rows @ bends.directions, -1))
        self._add(
            "",
            "// The priors' bounds, constants and order",
            f"vector[{count}] unbent = {self._data('to_unbent', bends.rows)} * theta;",
            f"vector[{count}] bent;",
            f"vector[{count}] moves = zeros_vector({count});",
        )
        for j, bend in enumerate(bends.each, start=1):
            free = f"unbent_{j}"
            earlier = f" + {knock_on}[{j}] * moves" if j > 1 else ""
            self._add(f"real {free} = unbent[{j}]{earlier};")
            if bend.limit.is_constant:
                sd = number(bend.width)
                if bends.rows[j - 1, main].any():  # Earlier steps have scaled these.
                    sd += " / sigma_ratio" * bool(self._ratio) + " * exp(log_unit)" * bool(
                        self.map.stretch
                    )
                self._add(f"bent[{j}] = {number(bend.ends[0])};")
                self._leave_unused(free, bend.centre, sd)
            else:
                self._add(*bend.statements(j, free))
            self._add(f"moves[{j}] = bent[{j}] - {free};")
        self._add(f"theta += {self._data('follow', bends.directions)} * moves;")
        self._add(*_exactly("theta", bends.rows))
        for n, (own, pull) in enumerate(
            zip(self.map.components, bends.pulls, strict=True), start=1
        ):
            if own.site.information.any():
                levels, size, _ = own.site.coupling.shape
                pulled = f"to_matrix({self._data(f'pull_{n}', pull)} * moves, {levels}, {size})"
                root = self._data(f"information_root_{n}", _root(own.site.mean_information))
                self._add(
                    f"z_{n} += pulled_effects({pulled}, root_{n}, {root});",
                    f"u_{n} = z_{n} * root_{n}';",
                )

    def _stretch(self, stretch: Stretch) -> None:
        unknowns = self.unknowns
        if stretch.at is None:
            unit = f"dot_product({self._data('stretch_by_rate', stretch.by_rate)}, rates)"
        else:
            unit = f"theta[{stretch.at + 1}] - ({number(self.map.origin[stretch.at])})"
        in_unit = np.zeros(unknowns.P)
        in_unit[unknowns.coefficients[unknowns.main[0]]] = 1
        in_unit[unknowns.thresholds][:1] = 1
        self._add(
            f"real log_unit = {unit};  // of the latent scale",
            f"theta = theta .* exp(log_unit * {self._data('in_unit', in_unit)})"
            f" + log_unit * {self._data('shift_by_unit', stretch.shift)};",
        )
        count = in_unit.sum()
        for n, component in enumerate(unknowns.components, start=1):
            if component.adds_to[0].any():
                own = self._data(f"in_unit_{n}", component.adds_to[0].astype(float))
                count += component.adds_to[0].sum()
                self._add(
                    f"signed_sd_{n} = signed_sd_{n} .* exp(log_unit * {own});",
                    f"root_{n} = diag_pre_multiply(exp(log_unit * {own}), root_{n});",
                    f"u_{n} = z_{n} * root_{n}';",
                )
        self._add(f"log_jacobian += {count:.0f} * log_unit;")

    def _parameters(self, names: Names) -> None:
        unknowns = self.unknowns
        if size := unknowns.thresholds.stop:
            self.variables.append(f"vector[{size}] b;  // coefficients, then any thresholds")
            self._add(f"b = {self._data('to_b', unknowns.to_model)} * theta[1:{size}];")
            self.log_constant += np.linalg.slogdet(unknowns.to_model)[1]
            if bends := self.map.bends:
                self._add(*_exactly("b", bends.rows_of_b))
        for name, value in unknowns.constants.items():
            self.variables.append(f"real {name} = {number(value)};")
        for name, at in unknowns.scalars.items():
            link, free = unknowns.parameters[name].link, f"theta[{at + 1}]"
            self.variables.append(f"real {name};")
            self._add(
                f"{name} = {link.stan.format(free)};",
                f"log_jacobian += {link.stan_log_derivative.format(free)};",
            )
        for n, component in enumerate(unknowns.components, start=1):
            if not component.is_rotated.any():
                self._add(f"sd_{n} = abs(signed_sd_{n});")
                continue
            assert component.covariance.cor_prior is not None
            power = number(component.size + 2 * (component.covariance.cor_prior.arguments[0] - 1))
            rotation = self._data(f"rotation_{n}", component.rotation)
            self._add(
                f"sd_{n} = sqrt(rows_dot_self({rotation} * root_{n}));  // of the stated columns",
                f"log_jacobian += -({power}) * sum(log(sd_{n} ./ abs(signed_sd_{n})));",
            )
        for n, block in enumerate(unknowns.spec.blocks, start=1):
            shape = f"{len(block.levels)}, {len(block.coefficients)}"
            self.variables.append(
                f"matrix[{shape}] r_{n};  // the effects of {names.groups[n - 1]}"
            )
            parts = [
                f"u_{k} * {loadings}'" if loadings else f"u_{k}"
                for k, loadings in loadings_of(unknowns, n - 1, self.source).items()
            ]
            self._add(f"r_{n} = {' + '.join(parts)};")


def loadings_of(unknowns: Unknowns, block: int, source: StanSource) -> dict[int, str]:
    """Return the name of the loadings of each of a block's components, or "" for the identity."""
    return {
        n: "" if one.is_plain else source.declare(f"loadings_{n}", one.loadings)
        for n, one in enumerate(unknowns.components, start=1)
        if one.block is unknowns.spec.blocks[block]
    }


def _exactly(vector: str, rows: np.ndarray) -> Iterator[str]:
    """Copy each bent value that is one of the vector's elements, lest rounding cross a bound."""
    for j, row in enumerate(rows, start=1):
        if np.count_nonzero(row) == 1 and row.sum() == 1:
            yield f"{vector}[{row.argmax() + 1}] = bent[{j}];"


def _joined(components: list[int]) -> str:
    """Return Stan for those components' effects, end to end."""
    if len(components) == 1:
        return f"to_vector(u_{components[0] + 1})"
    half = len(components) // 2
    return f"append_row({_joined(components[:half])}, {_joined(components[half:])})"


def _root(information: np.ndarray) -> np.ndarray:
    """Return R with RR' equal to the information, which may be singular or in unlike units."""
    sizes = np.sqrt(np.diag(information).clip(min=1e-300))
    values, directions = np.linalg.eigh(information / np.outer(sizes, sizes))
    return sizes[:, None] * directions * np.sqrt(values.clip(min=0))


def _padded_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's values and their columns, with zeros to make the rows equally long."""
    counts = np.diff(matrix.indptr)
    is_used = np.arange(max(counts.max(), 1)) < counts[:, None]
    values, columns = np.zeros(is_used.shape), np.zeros(is_used.shape, dtype=int)
    values[is_used], columns[is_used] = matrix.data, matrix.indices
    return values, columns
