"""Response distributions: one frozen record for each, and wrappers that make more of them."""

from bayeslogit.families.conditional import Conditional
from bayeslogit.families.links import Link
from bayeslogit.families.record import Family, FamilyParameter, Form
from bayeslogit.families.registry import FAMILIES, find_family, find_link, mixture
from bayeslogit.families.responses import ResponseType

__all__ = [
    "FAMILIES",
    "Conditional",
    "Family",
    "FamilyParameter",
    "Form",
    "Link",
    "ResponseType",
    "find_family",
    "find_link",
    "mixture",
]
