"""Properties that any input must keep, and a long search for inputs that break them.

The tests run each property briefly. `python -m tests.fuzzing [examples]` runs them for longer,
with new seeds.
"""

import contextlib
import sys
import warnings

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayeslogit import prior
from bayeslogit.errors import BayesLogitError, BayesLogitWarning
from bayeslogit.families import FAMILIES
from bayeslogit.model import build_model, rebuild
from tests.handmade import made_up_fit
from tests.sample_frame import sample_frame

FRAME = sample_frame(24)
MODEL = build_model(
    "y ~ scale(x) + f + b + factor(m) + log(z) + (poly(x, 2) | g) + (1 | g:h)", sample_frame()
)
FIT = made_up_fit("r ~ x * h + (x | g)", FRAME, family="cumulative", draws=10)

CONSTANTS = ["0", "1", "2", "0.5", "1e308", "1e-320", "TRUE", "'A'", "Intercept", "."]
SIGNS = ["+", "+", "+", "-", "*", "*", ":", "/", "^", "|", "||", "%in%", "%%", ">", "==", "&", "="]
FUNCTIONS = [
    "I",
    "log",
    "exp",
    "scale",
    "center",
    "rescale",
    "poly",
    "factor",
    "relevel",
    "C",
    "offset",
    "cbind",
    "s",
]


def choice(items):
    return st.sampled_from(list(items))


def expressions(names):
    def grow(inner):
        return st.one_of(
            st.builds("{} {} {}".format, inner, choice(SIGNS), inner),
            st.builds("({} {} {})".format, inner, choice(SIGNS), inner),
            st.builds("{}{}".format, choice("-!+"), inner),
            st.builds("{}({})".format, choice(FUNCTIONS), inner),
            st.builds(
                "{}({}, {}{})".format,
                choice(FUNCTIONS),
                inner,
                choice(["", "raw=", "scale="]),
                inner,
            ),
        )

    return st.recursive(choice(names) | choice([*names, *CONSTANTS]), grow, max_leaves=6)


def mistyped(texts):
    """Mostly the texts themselves; otherwise with a stretch replaced, or anything at all."""
    noise = st.text("()`'\",~|[]$ \n\\x1", max_size=2) | st.text(max_size=3)
    edited = st.builds(
        lambda text, at, new: text[:at] + new + text[at + 1 :], texts, st.integers(0, 25), noise
    )
    return st.integers(0, 9).flatmap(lambda n: texts if n < 7 else edited if n < 9 else st.text())


TERMS = expressions(FRAME.columns)
LEFT = st.one_of(
    st.tuples(
        choice(["y", "r", "k", "cbind(k, m)", "k | trials(m)"]), choice(f.name for f in FAMILIES)
    ),
    choice([("y", "gaussian"), ("h", "psychometric"), ("r", "cumulative"), ("f", "categorical")]),
    st.tuples(TERMS, choice(f.name for f in FAMILIES)),
    st.tuples(st.builds("y | weights({})".format, TERMS), st.just("student")),
)
RIGHT = TERMS | st.builds("{} + ({} | {})".format, TERMS, TERMS, choice(["g", "g/h", "p | m"]))
LATER = st.just([]) | st.lists(
    st.builds("{} {} {}".format, choice(["sigma", "guess", "disc", "muB"]), choice("~="), RIGHT),
    max_size=1,
)
ARGUMENTS = st.lists(choice(["1", "3", "0"]) | expressions(["1"]), max_size=3).map(", ".join)
PRIORS = st.builds(
    "{}({})".format, choice(["normal", "student_t", "lkj", "gamma", "flat"]), ARGUMENTS
)
SIDES = expressions(["x", "x:hQ", "Intercept[1]", "`b_x`", "sd_g__x"])
HYPOTHESES = SIDES | st.builds("{} {} {}".format, SIDES, choice("<=>"), SIDES)
CELLS = st.one_of(
    choice([*"ABPq ", "s1", "S1", "1", 1, 2.0, True, None, pd.NA, pd.NaT, pd.Timestamp(0), b"A"]),
    st.floats(),
    st.integers(),
    st.text(max_size=4),
    st.decimals(),
    st.lists(st.integers(), max_size=1),
)


@contextlib.contextmanager
def result_or_refusal():
    with warnings.catch_warnings(), contextlib.suppress(BayesLogitError):
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", BayesLogitWarning)
        yield


def assert_sound(model):
    spec = model.spec
    priors = [*spec.threshold_priors, *spec.scalars.values()]
    priors += [p for block in spec.covariances.values() for one in block for p in one.sd_priors]
    joint = spec.coefficient_prior
    assert np.isfinite([joint.centre, joint.scale]).all()
    assert np.isfinite(np.linalg.slogdet(joint.matrix / joint.scale[:, None])[1])
    assert len(model.priors) >= len(joint.scale)
    assert all(np.isfinite(p.arguments).all() and p.arguments[-1] > 0 for p in priors)
    again, backwards = rebuild(model.recipe, model.data), model.encode(model.data[::-1])
    for part in spec.predictors:
        assert np.isfinite(part.X).all()
        np.testing.assert_array_equal(again.encoded.X[part.name], part.X)
        np.testing.assert_allclose(backwards.X[part.name][::-1], part.X, atol=1e-9)


def any_formula(left, right, later):
    model = None
    with result_or_refusal():
        model = build_model([f"{left[0]} ~ {right}", *later], FRAME, family=left[1])
    if model is not None:
        assert_sound(model)


def any_prior(text, class_):
    with result_or_refusal():
        stated = prior(text, class_)
        assert np.isfinite(stated.distribution.arguments).all()
        assert not build_model("y ~ x + (x | g)", FRAME, prior=stated).priors.default.all()


def any_hypothesis(text, group):
    with result_or_refusal():
        table = FIT.hypothesis(text, group=group).table
        assert len(table) == (6 if group else 1)
        assert np.isfinite(table["median"]).all()


def with_cells(frame, column, cells, dtype):
    values = pd.Series([*cells, *frame[column][len(cells) :]], dtype=object)
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        values = values.infer_objects() if dtype == "inferred" else values.astype(dtype)
    return frame.assign(**{column: values})


def any_training_data(column, cells, dtype):
    model = None
    with result_or_refusal():
        model = build_model(
            "k ~ x + f + b + (1 | g:m)", with_cells(FRAME, column, cells, dtype), family="bernoulli"
        )
    if model is not None:
        assert_sound(model)


def any_new_data(column, cells, dtype):
    with result_or_refusal():
        coded = MODEL.encode(with_cells(sample_frame(), column, cells, dtype))
        assert np.isfinite(coded.X["mu"]).all()
        if dtype != "string":  # The rows left alone are coded as they were.
            rest = slice(len(cells), None)
            np.testing.assert_allclose(coded.X["mu"][rest], MODEL.encoded.X["mu"][rest])
            np.testing.assert_array_equal(
                *(one.groups[MODEL.blocks[1]].codes[rest] for one in (coded, MODEL.encoded))
            )


DAMAGE = (
    choice("kxfbgm"),
    st.lists(CELLS, min_size=1, max_size=3),
    choice(["inferred", object, "category", "string"]),
)
PROPERTIES = {
    any_formula: (LEFT, mistyped(RIGHT), LATER),
    any_prior: (mistyped(PRIORS), choice(["b", "sd", "cor", "sigma", "Intercept", "?"])),
    any_hypothesis: (mistyped(HYPOTHESES), choice([None, None, "g"])),
    any_training_data: DAMAGE,
    any_new_data: DAMAGE,
}


def check(holds, examples, *, seeded):
    search = settings(
        max_examples=examples,
        derandomize=seeded,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    search(given(*PROPERTIES[holds])(holds))()


if __name__ == "__main__":
    for holds in PROPERTIES:
        check(holds, int(sys.argv[1]) if sys.argv[1:] else 20_000, seeded=False)
        print(holds.__name__, "holds")
