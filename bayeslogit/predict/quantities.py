"""What a call predicts: the response or one of its family's parameters, on either scale."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.families import Conditional, Link
from bayeslogit.families.links import IDENTITY, LOGIT
from bayeslogit.families.measurements import TURN, Decision
from bayeslogit.families.mixtures import share_names, stick_names
from bayeslogit.formula import Name, names_in
from bayeslogit.model import CheckedModel
from bayeslogit.predict.engine import Prediction, main_links, stand_ins
from bayeslogit.results.heading import success_label
from bayeslogit.util import digits
from bayeslogit.util.messages import listing

# What a parameter leaves of the responses for the main linear predictor to describe.
_PARTS = {
    "hu": "the part that is not zero",
    "zi": "the part without the extra zeros",
    "zoi": "the responses between 0 and 1",
    "cutzero": "the latent position, which also sets the chances of 0 and 1",
    "ndt": "the time after ndt",
}
_ADDITIONS = {
    "lb": "the lower limit",
    "ub": "the upper limit",
    "low": "the low end",
    "high": "the high end",
    "se": "the standard error",
    "trials": "the number of trials",
}


@dataclass(frozen=True)
class Quantity:
    """Something to predict, and what a result needs to say of it."""

    of: Callable[[Prediction], np.ndarray]  # (draws, points), or with the labels of `inner` last
    name: str
    predictors: tuple[str, ...]  # those on which it depends
    notes: tuple[str, ...] = ()
    inner: tuple[tuple[object, ...], str] | None = None  # labels, and the name of their level
    is_linear: bool = False  # in the design, so that a change in it follows from a change in that
    period: float | None = None  # if it is an angle
    subject: str = ""  # what it is of, if not the response


def find_quantity(model: CheckedModel, dpar: str | None, *, on_link: bool) -> Quantity:
    """Return the expected response, the main linear predictor, or the parameter `dpar`."""
    if dpar is None:
        return _linear(model) if on_link else _expected(model)
    if not isinstance(dpar, str) or dpar not in (names := parameter_names(model)):
        raise BayesLogitError(
            f"`dpar` takes a parameter of the {model.family.name} family "
            f"({listing(parameter_names(model), 30)}), not {dpar!r}."
        )
    if dpar == names[0]:
        # With categories `mu` is a latent variable, which has no other scale.
        return _linear(model) if on_link or model.family.response.mean_by_category else _mu(model)
    if dpar in model.main:
        return _component(model, dpar, on_link)
    return _parameter(model, dpar, on_link)


def parameter_names(model: CheckedModel) -> list[str]:
    """Return all that `dpar` can name."""
    family = model.family
    names = dict.fromkeys([*(one.name for one in family.parameters), *family.derived])
    return [name for name in names if name not in stick_names(len(family.components))]


def behind_mean(model: CheckedModel) -> tuple[str, ...]:
    """Return the predictors on which the expected response depends."""
    tied = model.response_model.tied
    moving = {tied.get(one.name, one.name) for one in model.family.auxiliary if one.moves_mean}
    return tuple(name for name in model.predictors if name in moving or name in model.main)


def stand_in_notes(model: CheckedModel, given: Collection[str]) -> list[str]:
    """Say which limits and ends vary by row, and are not among the columns `given`."""
    response, texts = model.response, []
    for name, (value,) in stand_ins(model).items():
        node = model.coding.known.get(name)
        values = response.trials if node is None else response.known[name]
        is_given = node is not None and set(names_in(node)) <= set(given)
        if not is_given and values is not None and (values != value).any():
            what = _ADDITIONS[name] + ("" if node is None else f", {node},")
            texts.append(f"{what} varies by row, and stands at its median, {digits.label(value)}.")
    return [text[0].upper() + text[1:] for text in texts]


def limit_notes(model: CheckedModel) -> list[str]:
    """Say how truncation and censoring bear on a prediction of the response."""
    texts = []
    if model.family.is_truncated:
        texts.append("The truncation is included: this is for responses within its limits.")
    if "cens" in model.response.known:
        texts.append("This is for the response itself, as if nothing were censored.")
    return texts


def _period(model: CheckedModel) -> float | None:
    return TURN if model.family.response.is_circular else None


def _expected(model: CheckedModel) -> Quantity:
    family, name = model.family, model.response_name
    response, note = family.response, "On the response scale."
    if response.has_success:
        note = f"On the response scale, as {success_label(model)}."
    elif not response.has_categories and not isinstance(model.coding.nodes[0], Name):
        note = f"On the scale of {name}: the formula's transform is not undone."
    notes = [note, *limit_notes(model)]
    if isinstance(response, Decision):
        notes.append('This is the expected time over both choices. dpar="upper" gives the choice.')
    return Quantity(
        Prediction.mean,
        name,
        behind_mean(model),
        tuple(notes),
        (model.response.categories, "category") if response.mean_by_category else None,
        is_linear=family.has_linear_mean(model.link),
        period=_period(model),
    )


def _components(model: CheckedModel) -> tuple[tuple[object, ...], str] | None:
    count = len(model.family.components)
    return (tuple(range(1, count + 1)), "component") if count else None


def _linear(model: CheckedModel) -> Quantity:
    family, name, inner = model.family, model.response_name, _components(model)
    response, parts = family.response, family.components or (family,)
    links = zip(parts, main_links(model), strict=True)
    scales = [one.linear_name or one.linear_scale(link).name for one, link in links]
    scale = scales[0] if len(set(scales)) == 1 else "link"
    described = [_PARTS[one.name] for one in family.auxiliary if one.name in _PARTS][::-1]
    if _PARTS["hu"] in described and not response.is_continuous:
        described[0] += " (as a count that could have been zero)"
    if response.has_success:
        described.insert(0, success_label(model))
    if family.components:
        described.append("each component" + (f" ({', '.join(scales)})" if scale == "link" else ""))
    if family.asymptotes:
        lapses = "before guesses and lapses"
        described = [f"{(described or ['the share of the way between the ends'])[0]} {lapses}"]
    note = f"On the {scale} scale" + (f", for {' in '.join(described)}" if described else "")
    if isinstance(response, Decision):
        note = f"The drift rate{' of each component' if inner else ''}, positive towards "
        note += repr(model.response.categories[1])
    notes = [f"{note}, before truncation." if family.is_truncated else f"{note}."]
    if response.eta_by_category:
        notes = [f"Log odds against {model.response.categories[0]}."]
        inner = model.response.categories[1:], "category"
    if family.has_linear_mean(model.link):
        notes = list(_expected(model).notes)
    else:
        name = parts[0].linear_name or f"{name} ({scale} scale)"
    return Quantity(
        Prediction.linear,
        name,
        model.main,
        tuple(notes),
        inner,
        is_linear=True,
        subject=parts[0].linear_name,
    )


def _mu(model: CheckedModel) -> Quantity:
    note = _scale_note("mu", IDENTITY)
    return Quantity(
        Prediction.mu, "mu", model.main, note, _components(model), period=_period(model)
    )


def _scale_note(dpar: str, link: Link) -> tuple[str]:
    return (
        f"The parameter {dpar}, on {'its own' if link is IDENTITY else f'the {link.name}'} scale.",
    )


def _component(model: CheckedModel, dpar: str, on_link: bool) -> Quantity:
    place, whole = model.main.index(dpar), Prediction.linear if on_link else Prediction.mu
    return Quantity(
        lambda prediction: whole(prediction.over([dpar]))[..., place],
        f"{dpar} (link scale)" if on_link else dpar,
        (dpar,),
        _scale_note(dpar, main_links(model)[place] if on_link else IDENTITY),
        period=None if on_link else _period(model),
    )


def _parameter(model: CheckedModel, dpar: str, on_link: bool) -> Quantity:
    family = model.family
    link: Link
    if dpar in family.derived:  # Beside the components' means, all are probabilities.
        value, link, used = family.derived[dpar], LOGIT, tuple(model.predictors)
        if dpar in (shares := share_names(len(family.components))):
            used = tuple(name for name in used if name in shares)
        delays = {one.name for one in family.auxiliary if one.is_delay}
        used = tuple(name for name in used if name not in delays)
    else:
        value, source = partial(_named, dpar), model.response_model.tied.get(dpar, dpar)
        link = next(one.link for one in family.auxiliary if one.name == dpar)
        used = (source,) if source in model.predictors else ()
    link = link if on_link else IDENTITY

    def of(prediction: Prediction) -> np.ndarray:
        natural = np.broadcast_to(prediction.over(used).expect(value), prediction.shape)
        with np.errstate(divide="ignore"):
            return link.apply(natural)

    return Quantity(of, f"{dpar} (link scale)" if on_link else dpar, used, _scale_note(dpar, link))


def _named(name: str, at: Conditional) -> np.ndarray:
    return at.parameters[name]
