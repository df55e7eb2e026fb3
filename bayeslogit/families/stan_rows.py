"""Writing a log density in Stan as a vector, for many rows at once, so that families compose."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayeslogit.families.links import LOG, LOGIT, Link
from bayeslogit.util.stan_source import StanSource

_WORD = re.compile(r"[A-Za-z]\w*")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The statements so far, which all the subsets of the rows add to."""

    source: StanSource
    vectors: set[str]  # the names that stand for a vector
    statements: list[str] = field(default_factory=list)
    named: dict[str, str] = field(default_factory=dict)  # by expression


@dataclass(frozen=True, eq=False)
class StanRows:
    """Some observations, and Stan for their parameters, each of which is a real or a vector.

    Observations with one design may share a row. Then `data` gives their mean, which serves a
    density that is linear in it.
    """

    sheet: Sheet
    y: np.ndarray
    weight: np.ndarray
    place: np.ndarray  # each observation's row
    known: Mapping[str, np.ndarray]  # as in `Conditional`, and any `trials`
    constants: Mapping[str, str]  # the parameters without a formula
    linear: Mapping[str, tuple[str, Link]]  # the others' predictors, with `mu`
    # Whether a response may be impossible here, because another component can account for it.
    is_mixed: bool = False

    def __len__(self) -> int:
        return int(self.place.max()) + 1

    def by_row(self, values: np.ndarray) -> np.ndarray:
        if len(self) == len(self.place):
            return values[np.argsort(self.place)]
        return np.bincount(self.place, self.weight * values) / np.bincount(self.place, self.weight)

    def data(self, name: str, values: np.ndarray) -> str:
        """Declare a number for each observation."""
        return self._vector(name, self.by_row(values.astype(float)))

    def let(self, name: str, expression: str) -> str:
        """Work an expression out once, and return its name."""
        sheet = self.sheet
        if not re.search(r"[ (\[]", expression):
            return expression
        if expression not in sheet.named:
            sheet.named[expression] = name = sheet.source.name(name)
            kind = "real"
            if self.is_vector(expression):
                kind = f"vector[{len(self)}]"
                sheet.vectors.add(name)
            sheet.statements.append(f"{kind} {name} = {expression};")
        return sheet.named[expression]

    def is_vector(self, expression: str) -> bool:
        return not self.sheet.vectors.isdisjoint(_WORD.findall(expression))

    def vector(self, expression: str) -> str:
        return (
            expression if self.is_vector(expression) else f"rep_vector({expression}, {len(self)})"
        )

    @property
    def link(self) -> Link:
        return self.linear["mu"][1]

    @property
    def eta(self) -> str:
        return self.predictor("mu")

    def predictor(self, name: str) -> str:
        text, link = self.linear[name]
        return self.let("eta" if name == "mu" else f"{link.name}_{name}", text)

    def __getitem__(self, name: str) -> str:
        if name in self.linear:
            return self.let(name, self.linear[name][1].stan.format(self.predictor(name)))
        return self.let(name, self.constants[name])

    def log(self, name: str) -> str:
        is_logged = name in self.linear and self.linear[name][1] is LOG
        return self.predictor(name) if is_logged else self.let(f"log_{name}", f"log({self[name]})")

    def log1m(self, name: str) -> str:
        """Return the log of one less a probability."""
        if name in self.linear and self.linear[name][1] is LOGIT:
            return self.let(f"log1m_{name}", f"log(inv_logit(-{self.predictor(name)}))")
        return self.let(f"log1m_{name}", f"log1m({self[name]})")

    def at(self, y: np.ndarray) -> StanRows:
        return replace(self, y=np.broadcast_to(y, self.y.shape).astype(float))

    def with_value(self, name: str, expression: str) -> StanRows:
        linear = {key: one for key, one in self.linear.items() if key != name}
        return replace(self, constants={**self.constants, name: expression}, linear=linear)

    def taken(self, observations: np.ndarray, *, apart: bool = False) -> StanRows:
        """Return some observations. With `apart` each gets a row, however often it is listed."""
        rows, place = np.unique(self.place[observations], return_inverse=True)
        if apart:
            rows, place = self.place[observations], np.arange(len(observations))
        index = self.sheet.source.declare("some", rows + 1)

        def part(text: str) -> str:
            whole = text if text.endswith("]") and " " not in text else self.let("value", text)
            return f"{whole}[{index}]" if self.is_vector(text) else text

        return replace(
            self,
            y=self.y[observations],
            weight=self.weight[observations],
            place=place,
            known={name: values[observations] for name, values in self.known.items()},
            constants={name: part(text) for name, text in self.constants.items()},
            linear={name: (part(text), link) for name, (text, link) in self.linear.items()},
        )

    def by_case(self, cases: Sequence[tuple[np.ndarray, Callable[[StanRows], str]]]) -> str:
        """Return a vector whose rows come from different expressions, each for a mask of them."""
        used = [(np.flatnonzero(mask), write) for mask, write in cases if mask.any()]
        if len(used) == 1:
            return self.vector(used[0][1](self))
        joined = ""
        for members, write in used:
            some = self.taken(members)
            piece = some.vector(write(some))
            joined = f"append_row({joined}, {piece})" if joined else piece
        rows = np.concatenate([np.unique(self.place[members]) for members, _ in used])
        whole = self.sheet.source.name("by_case")
        self.sheet.vectors.add(whole)
        order = self.sheet.source.declare("in_order", np.argsort(rows) + 1)
        self.sheet.statements.append(f"vector[{len(self)}] {whole} = {joined}[{order}];")
        return whole

    def each(self, template: str, *, whole: bool = False) -> str:
        """Return a vector from one row's expression. With `whole`, its {y} is an integer."""
        y = self.by_row(self.y)
        values = {"link": self.link.name}
        for name in sorted(set(re.findall(r"\{(\w+)\}", template)) - set(values)):
            if name == "y":
                values[name] = self._vector("y", y.round().astype(int) if whole else y)
            else:
                values[name] = self.eta if name == "eta" else self[name]
        values = {k: f"{v}[n]" if v in self.sheet.vectors else v for k, v in values.items()}
        result = self.sheet.source.name("by_row")
        self.sheet.vectors.add(result)
        self.sheet.statements.append(
            f"vector[{len(self)}] {result};\n"
            f"for (n in 1:{len(self)}) {{\n  {result}[n] = {template.format(**values)};\n}}"
        )
        return result

    def _vector(self, name: str, values: np.ndarray) -> str:
        self.sheet.vectors.add(name := self.sheet.source.declare(name, values))
        return name


# From rows to a vector of their log densities, or of other logs, with every constant.
StanForm = Callable[[StanRows], str]
