"""Every call after a fit, on every family, with each optional part: a result or the true cause."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bayeslogit as bl
from bayeslogit.families import Form, find_family
from bayeslogit.families.measurements import Graded
from bayeslogit.families.mixtures import stick_names
from bayeslogit.predict.quantities import parameter_names
from tests.family_entries import ENTRIES, WITH_ZEROS, entry_of
from tests.handmade import frame, made_up_fit

pytestmark = pytest.mark.filterwarnings("ignore::bayeslogit.errors.BayesLogitWarning")

D = frame(48).assign(censored=np.resize([0, 0, 1, -1], 48))
ADDITIONS = {
    "cens": "cens(censored)",
    "trunc": "trunc(ub = 40 + w)",
    "se and sigma": "se(se, sigma = TRUE)",
}
WRAPPED = [
    ("gaussian", "cens"),
    ("student", "se and sigma"),
    ("weibull", "cens", "trunc"),
    ("poisson", "cens"),
    ("binomial", "trunc"),
    ("beta", "cens"),
    (bl.mixture("lognormal", "gamma"),),
    (bl.mixture("bernoulli", "bernoulli"),),
    (bl.mixture("von_mises", "von_mises"),),
]
CASES = [
    *ENTRIES,
    *WITH_ZEROS[::2],
    *(entry_of(find_family(name, Form(additions=frozenset(added)))) for name, *added in WRAPPED),
]


def models(entry):
    """Yield formulas: bare, with each optional part alone, and with all of them."""
    own = [ADDITIONS[name] for name in sorted(entry.family.form.additions)]
    family, left, weighted = entry.family, entry.left(*own), entry.left("weights(w)", *own)
    sticks = stick_names(len(family.components))
    names = [one.name for one in family.auxiliary if one.name not in sticks]
    usual = "x + z + f"
    everything = f"{weighted} ~ {usual} + offset(z) + (x | p | g) + (1 | h)"
    if entry.is_brief:
        yield [everything, *(f"{name} ~ f + (1 | p | g)" for name in names[:1])]
        return
    rights = ["1", "(1 | g)", usual, f"{usual} + (x | g)", "x + offset(z)"]
    if not family.response.has_thresholds:
        rights += [f"0 + {usual}", "0 + (0 + x | g)"]
    yield from ([f"{left} ~ {right}"] for right in rights)
    yield [f"{weighted} ~ {usual}"]
    if names:
        yield [f"{left} ~ {usual}", *(f"{name} = {entry.values[name]}" for name in names)]
        yield [f"{left} ~ 1", *(f"{name} ~ x" for name in names)]
        yield [f"{left} ~ {usual}", *(f"{name} ~ (1 | g)" for name in names)]
    yield [everything, *(f"{name} ~ f + (1 | p | g)" for name in names)]


def calls(fit):
    model = fit.checked
    pair, first = model.response.categories[:2] or None, f"`{fit.summary().index[0]}` > 0"
    yield from [fit.__repr__, fit.draws, fit.fixef, fit.sds, fit.residuals, fit.r2, fit.banova]
    yield from [fit.loo, fit.waic, fit.means, lambda: fit.loo(unit="row")]
    yield from [lambda: fit.banova(superpopulation=True), lambda: bl.compare({1: fit, 2: fit})]
    yield from [lambda: fit.ranef("g"), lambda: fit.coef("g"), lambda: fit.correlations("g")]
    yield from [lambda: fit.hypothesis(first), lambda: fit.hypothesis(first, group="g")]
    yield from (lambda k=k: fit.predict(D[:3], kind=k) for k in ("mean", "link", "response"))
    yield from (lambda p=p: fit.predict(dpar=p) for p in parameter_names(model))
    yield lambda: fit.means("f", dpar=parameter_names(model)[-1], listener="average")
    yield lambda: fit.slopes("x", dpar=parameter_names(model)[-1], scale="response")
    yield lambda: fit.predict(D[:3].assign(g="new"), new_levels="sample")
    yield lambda: fit.means("f", scale="response").contrast()
    yield lambda: fit.means(listener="average")
    yield lambda: fit.slopes("x", "g", scale="response")
    yield lambda: bl.boundary(fit, "x")
    yield lambda: bl.psychometric(fit, "x")
    yield lambda: bl.cue_weights(fit, ["x", "z"], between=pair)
    yield lambda: bl.signal_detection(fit, "f", present="a", absent="b")
    yield lambda: bl.territorial_map(fit, "x").classify()


def true_causes(fit):
    """The words of each refusal that this model could earn."""
    model = fit.checked
    family, used = model.family, {*model.numbers, *model.factors, *model.groups}
    main = {name for predictor in model.main for name in model.inputs_of(predictor)}
    causes = {
        "no group-level terms|needs a grouping factor": not model.groups,
        "estimates no correlations": not any(block.correlated for block in model.blocks),
        "not defined for unordered": not family.response.is_ordered,
        "not defined for the angles": family.response.is_circular,
        "censoring hides it": "cens" in model.response.known,
        "`(psychometric|signal_detection)` does not suit": family.response.mean_by_category,
        "`signal_detection` does not suit": isinstance(family.response, Graded),
        "does not suit": family.log_probabilities is None,
        "'x' is not in the main formula": "x" not in main,
        "columns that the model predicts from": "x" not in used,
        **{f"'{name}' is not a predictor": name not in used for name in "xzfg"},
    }
    return "|".join(words for words, true in causes.items() if true)


def attempt(call, fit):
    try:
        result = call()
    except bl.BayesLogitError as error:
        refusal = str(error)
    else:
        assert repr(result)
        if isinstance(result, bl.Estimates):
            is_limit = fit.checked.response.known.get("cens", 0) != 0
            is_finite = np.isfinite(result.values) | (result.name == "residual" and is_limit)
            assert is_finite.all() or "no_crossing" in result.other_columns
        return
    assert re.search(true_causes(fit), refusal), (fit.checked.formulas, refusal)


@pytest.mark.parametrize("entry", CASES, ids=lambda entry: entry.id)
def test_each_call_gives_a_result_or_its_true_cause(entry):
    for formulas in models(entry):
        fit = made_up_fit(formulas, D, family=entry.family.name, draws=15)
        assert fit.checked.family.form.additions == entry.family.form.additions
        for call in calls(fit):
            attempt(call, fit)
        pictures = [fit.check, lambda fit=fit: fit.plot_effects("x")]
        for picture in pictures if entry.is_brief else [*pictures, fit.plot, fit.plot_traces]:
            attempt(picture, fit)
            plt.close("all")
