"""Group terms, gathered into the blocks that share a covariance matrix."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from bayeslogit.design.frames import Table
from bayeslogit.design.grouping import Grouping, plan_grouping
from bayeslogit.design.labels import listing
from bayeslogit.design.limits import MAX_GROUP_COEFFICIENTS, MAX_GROUP_EFFECTS
from bayeslogit.design.matrices import Design
from bayeslogit.errors import FormulaError
from bayeslogit.formula.formulas import parse_group_terms
from bayeslogit.formula.terms import GroupTerm, RightSide, Terms


def effect_name(predictor: str, column: str) -> str:
    """Return a coefficient's name as brms writes it, without `b_`."""
    return column if predictor == "mu" else f"{predictor}_{column}"


@dataclass(frozen=True, eq=False)
class EncodedBlock:
    """One block's view of a frame."""

    Z: np.ndarray  # rows x coefficients; zero for a coefficient that was left out
    codes: np.ndarray  # each row's position in the block's levels followed by `new_levels`
    new_levels: tuple[object, ...]


@dataclass(frozen=True, eq=False)
class GroupBlock:
    """Coefficients that vary over one grouping factor with one covariance matrix."""

    grouping: Grouping
    parts: tuple[tuple[str, Design], ...]  # (predictor, its columns)
    correlated: bool
    # It holds one term for every category, whose effects covary only through the reference's.
    joins_categories: bool = False

    @property
    def group(self) -> str:
        return self.grouping.name

    @property
    def levels(self) -> tuple[object, ...]:
        return self.grouping.levels

    @cached_property
    def coefficients(self) -> tuple[tuple[str, str], ...]:
        return tuple((name, column) for name, design in self.parts for column in design.columns)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The data's columns that its slopes need."""
        return tuple(dict.fromkeys(name for _, design in self.parts for name in design.inputs))

    def designs_in(self, mask: np.ndarray) -> list[Design]:
        """Return the designs that must be computed for the chosen coefficients."""
        return [
            design for design, columns in self._spans() if mask[columns][design.intercept :].any()
        ]

    def encode(
        self, table: Table, matrix: Callable[[Design], np.ndarray], mask: np.ndarray
    ) -> EncodedBlock:
        codes, new_levels = self.grouping.encode(table)
        Z = np.ones((len(codes), len(mask)))
        needed = self.designs_in(mask)
        for design, columns in self._spans():
            if design in needed:
                Z[:, columns] = matrix(design)
        Z[:, ~mask] = 0
        return EncodedBlock(Z, codes, new_levels)

    def _spans(self) -> Iterator[tuple[Design, slice]]:
        start = 0
        for _, design in self.parts:
            yield design, slice(start, start + design.width)
            start += design.width


def plan_blocks(
    sides: Mapping[str, RightSide], table: Table, plan: Callable[[Terms], Design]
) -> tuple[GroupBlock, ...]:
    """Return the blocks in brms's order: by grouping factor, then as written."""
    members: dict[object, list[tuple[str, GroupTerm]]] = {}
    linked: dict[str, GroupTerm] = {}
    for predictor, side in sides.items():
        for position, term in enumerate(side.groups):
            key: object = (predictor, position)
            if term.link is not None:
                key = term.link
                if linked.setdefault(term.link, term).columns != term.columns:
                    raise term.node.place.error(
                        f"Terms that share |{term.link}| must have one and the same grouping "
                        "factor. Give each factor its own id."
                    )
            members.setdefault(key, []).append((predictor, term))
    grouping = cache(lambda columns: plan_grouping(columns, table))
    blocks, coefficients, effects = [], 0, 0
    for terms in members.values():
        first = terms[0][1]
        parts = tuple((predictor, plan(term.terms)) for predictor, term in terms)
        width = sum(design.width for _, design in parts)
        coefficients += width
        if coefficients > MAX_GROUP_COEFFICIENTS:
            raise first.node.place.error(
                f"With this one, the group terms have {coefficients:,} coefficients, and the limit "
                f"is {MAX_GROUP_COEFFICIENTS}. For a factor with many levels, write (1 | g:f)."
            )
        effects += width * len(grouping(first.columns).keys)
        if effects > MAX_GROUP_EFFECTS:
            raise first.node.place.error(
                f"With this one, the group terms have {effects:,} effects (levels times "
                f"coefficients), and the limit is {MAX_GROUP_EFFECTS:,}. Drop some slopes."
            )
        blocks.append(GroupBlock(grouping(first.columns), parts, first.correlated and width > 1))
    _refuse_repeats(blocks)
    return tuple(sorted(blocks, key=lambda block: block.group))


def _refuse_repeats(blocks: Sequence[GroupBlock]) -> None:
    counts = Counter(
        (":".join(sorted(block.grouping.columns)), effect_name(*coefficient))
        for block in blocks
        for coefficient in block.coefficients
    )
    for (group, name), count in counts.items():
        if count > 1:
            raise FormulaError(
                f"The coefficient {name!r} varies by {group!r} in two group terms. Keep one; to "
                f"leave an intercept out of a term, write (0 + x | {group})."
            )


def choose_effects(blocks: Sequence[GroupBlock], groups: str | Sequence[str]) -> list[np.ndarray]:
    """Return a mask of the coefficients that `groups` keeps, for each block."""
    names = list(dict.fromkeys(block.group for block in blocks))
    if not isinstance(groups, str | list | tuple):
        raise FormulaError('`groups` must be "all", "none" or group terms such as "(1 | g)".')
    if isinstance(groups, str) and groups in ("all", "none", *names):
        groups = {"all": names, "none": []}.get(groups, [groups])
    if not isinstance(groups, str):
        if unknown := [name for name in groups if name not in names]:
            raise FormulaError(
                f"The model has no grouping factor {listing(unknown)}. It has: {listing(names)}."
            )
        return [np.full(len(block.coefficients), block.group in groups) for block in blocks]
    masks = [np.zeros(len(block.coefficients), dtype=bool) for block in blocks]
    for term in parse_group_terms(groups):
        wanted = [frozenset(nodes) for nodes in [()] * term.terms.intercept + [*term.terms.terms]]
        found = set()
        for block, mask in zip(blocks, masks, strict=True):
            if set(block.grouping.columns) == set(term.columns):
                sources = _sources(block)
                mask |= [source in wanted for source in sources]
                found.update(sources)
        if not found.issuperset(wanted):
            have = [f"{effect_name(*c)} | {b.group}" for b in blocks for c in b.coefficients]
            raise term.node.place.error(
                f"The model does not have all of this term. It has: {listing(have, 20) or 'none'}."
            )
    return masks


def _sources(block: GroupBlock) -> list[frozenset[object]]:
    """Return the variables of the term that each coefficient comes from."""
    sources: list[frozenset[object]] = []
    for _, design in block.parts:
        sources += [frozenset()] * design.intercept
        for term, columns in zip(design.parts, design.slices, strict=True):
            sources += [frozenset(part.node for part in term)] * (columns.stop - columns.start)
    return sources
