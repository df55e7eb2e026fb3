import pytest

import bayeslogit as bl
from tests.sample_frame import sample_frame

pytestmark = pytest.mark.filterwarnings("error")
FRAME = sample_frame().assign(year=lambda d: 2000 + d.x, near=lambda d: d.x - 12)
DEPENDENT = [
    ("{0} + ({0} || g)", {}, "independent"),
    ("{0} + (1 | g) + (0 + {0} | g)", {}, "without a matching intercept"),
    ("{0}:f", {}, "lacks the matching term"),
    ("{0} + {0}:z", {}, "lacks the matching term"),
    ("{0} + ({0} | g)", {"default_priors": "brms"}, "the priors"),
    ("{0} + ({0} | g)", {"prior": bl.prior("lkj(3)", "cor")}, "the priors"),
]


@pytest.mark.parametrize(("right", "options", "cause"), DEPENDENT)
def test_a_model_that_depends_on_a_far_origin_says_so(right, options, cause):
    data = FRAME.assign(z=FRAME.z - 3)
    with pytest.warns(bl.DataWarning, match=rf"where year is 0.*{cause}.*center\(year\)"):
        bl.Model("y ~ " + right.format("year"), data, **options)
    for number in ("center(year)", "near"):
        bl.Model("y ~ " + right.format(number), data, **options)


@pytest.mark.parametrize(
    "right", ["year * f + (year | g)", "f / year", "0 + f + year", "year + I(year^2) + (h || g)"]
)
def test_one_that_does_not_is_silent(right):
    bl.Model(f"y ~ {right}", FRAME)
    bl.Model("r ~ year", FRAME, family="cumulative")
