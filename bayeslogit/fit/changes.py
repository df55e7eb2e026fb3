"""How a saved fit differs from the one that is asked for."""

from bayeslogit.fit.storage import Saved
from bayeslogit.formula import parse_expression
from bayeslogit.model import CheckedModel
from bayeslogit.sampling import Settings
from bayeslogit.util.messages import listing

# The engine is not among them, since each samples the same program.
_SHAPING = ("chains", "draws", "warmup", "seed", "adapt_delta", "max_treedepth", "prior_only")


def _outline(model: CheckedModel) -> dict[str, object]:
    formulas = [parse_expression(text) for text in model.formulas]  # Spacing is no change.
    return {"formula": formulas, "family": model.family.name, "link": model.link.name}


def _model_changes(old: CheckedModel, new: CheckedModel) -> list[str]:
    before, after = _outline(old), _outline(new)
    changed = [f"its {key}" for key in before if before[key] != after[key]]
    shared = [name for name in new.data if name in old.data]
    if len(old.index) != len(new.index):
        changed.append(f"its data ({len(old.index)} rows, now {len(new.index)})")
    elif columns := [name for name in shared if not _same_column(old, new, name)]:
        changed.append(f"its data ({listing(columns, 20)})")
    if any(new.contrasts.get(name, coding) != coding for name, coding in old.contrasts.items()):
        changed.append("its contrasts")
    if old.response.categories != new.response.categories:
        changed.append("the coding of its response")
    # Default priors follow the model and the data, so they are news only if nothing else is.
    if not changed and _asked_for(old) != _asked_for(new) and priors_differ(old, new):
        changed.append("its priors")
    return changed


def _asked_for(model: CheckedModel) -> tuple[object, ...]:
    prior = model.prior
    stated = [one and (one.distribution, one.is_blank) for one in prior.chosen.values()]
    return prior.default_priors, stated


def priors_differ(old: CheckedModel, new: CheckedModel) -> bool:
    return not old.priors["prior"].equals(new.priors["prior"])


def _same_column(old: CheckedModel, new: CheckedModel, name: str) -> bool:
    before, after = (one.data[name].reset_index(drop=True) for one in (old, new))
    if before.dtype.kind in "if" and after.dtype.kind in "if":
        return bool((before == after).all())
    # Categoricals are equal in any order of their categories, which decides the coding.
    return before.equals(after) and (
        before.dtype.kind == "b" or list(before.cat.categories) == list(after.cat.categories)
    )


def changes(saved: Saved, model: CheckedModel, settings: Settings, any_seed: bool) -> list[str]:
    """Name all that would make the draws differ. The frame's index and unused columns do not."""
    options = [name for name in _SHAPING if not (name == "seed" and any_seed)]
    return _model_changes(saved.checked, model) + [
        f"`{name}`"
        for name in options
        if saved.settings is None or getattr(saved.settings, name) != getattr(settings, name)
    ]
