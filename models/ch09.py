"""Chapter 9: lines, with slopes that vary by category and by listener."""

import bayeslogit as bl
from models.data import centred_vtl
from models.example import LKJ, NU, Example, height_priors

LINES = height_priors(160, 12, "b", "sigma")
PRIORS = [*height_priors(160, 12, "b", "sd", "sigma"), LKJ, NU]

# The printed results for this one agree only with an earlier coding of 83 responses.
complex_slopes = Example(
    "height ~ vtl*A*G + (vtl*A*G|L) + (1|S)", PRIORS, "student", centred_vtl, "exp_data_earlier"
)

MODELS = {
    "model_single_line": Example(
        "height ~ vtl",
        [*height_priors(160, 12, "sigma"), bl.prior("student_t(3, 10, 12)")],
        prepare=centred_vtl,
    ),
    # These two published fits used the earlier coding too.
    "model_many_intercept_no_slope": Example("height ~ C", LINES, data="exp_data_earlier"),
    "model_many_intercept_one_slope": Example(
        "height ~ C + vtl", LINES, prepare=centred_vtl, data="exp_data_earlier"
    ),
    "model_multi_slope": Example("height ~ C + vtl + vtl:C", LINES, prepare=centred_vtl),
    "model_random_slopes_simple": Example(
        "height ~ vtl + (vtl|L) + (1|S)", PRIORS, "student", centred_vtl
    ),
    "model_random_slopes_complex": complex_slopes,
    "model_random_slopes_complex_ex": complex_slopes.exercise(),
}
