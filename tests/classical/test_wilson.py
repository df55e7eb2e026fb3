import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.classical.wilson import weigh_points, weighted_line
from tests.classical.reference import agree, load


@pytest.fixture(scope="module")
def reference(shared):
    return load(shared, "wilson_regression")


def test_intervals(reference):
    expected = pd.DataFrame(reference["intervals_95"])
    k, n = expected.successes.to_numpy(), expected.trials.to_numpy()
    agree(bl.wilson_interval(k, n), [expected.lower, expected.upper])
    agree(weigh_points(k, k, n, 0.95)["half_width"], expected.half_width.fillna(np.inf))


@pytest.mark.parametrize("name", ["invented_decline", "invented_decline_level_99", "exact_line"])
def test_regression(reference, name):
    case = reference["cases"][name]
    result = bl.wilson_regression(case["x"], case["successes"], case["trials"], prob=case["level"])
    points = result.points
    assert points.used.tolist() == case["used"]
    assert result.dropped == len(case["x"]) - case["n_used"]
    agree(
        points[["lower", "upper", "fitted"]].T,
        [case[key] for key in ("wilson_lower", "wilson_upper", "fitted")],
    )
    for column in ("logit", "half_width", "weight"):
        agree(points[column].where(points.used), case[column])
    for measure in ("slope", "intercept", "midpoint"):
        agree(getattr(result, measure), case[measure])
    agree(result.r2, case["r2_weighted"])
    used = points[points.used]
    agree(used.weight @ (used.logit - bl.logit(used.fitted)) ** 2, case["weighted_sse"])
    agree(result.table.loc["binomial"], case["maximum_likelihood"])
    assert f"Dropped {result.dropped} of" in repr(result)


@pytest.mark.parametrize("trials", [10, 30, 100, 1000])
def test_the_bias_towards_a_flat_slope(reference, trials):
    bias = reference["small_sample_bias"]
    x, slopes = np.array(bias["x"]), []
    for successes in np.random.default_rng(1).binomial(trials, bl.inv_logit(x), (2000, len(x))):
        points = weigh_points(x, successes, trials, 0.95)
        if (used := points["used"]).sum() >= 2:
            slopes.append(weighted_line(x[used], points["logit"][used], points["weight"][used])[1])
    expected = bias["by_trials_per_point"][str(trials)]
    tolerance = bias["tolerance_at_2000_replications"]
    assert np.mean(slopes) == pytest.approx(expected["mean_slope"], abs=tolerance)
    assert np.std(slopes) == pytest.approx(expected["sd_slope"], abs=tolerance)


@pytest.mark.parametrize("successes", [[3, 3, 3], [2, 6, 2]])
def test_a_flat_line_has_no_midpoint(successes):
    result = bl.wilson_regression([0.1, 0.2, 0.3], successes, 10)
    assert result.slope == pytest.approx(0)
    assert result.table.midpoint.isna().all()


def test_missing_points_are_dropped_with_one_warning():
    with pytest.warns(bl.DataWarning, match="1 of 4") as caught:
        result = bl.wilson_regression(range(4), [2, np.nan, 5, 8], 10)
    assert len(caught) == 1
    assert result.slope == bl.wilson_regression([0, 2, 3], [2, 5, 8], 10).slope


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [0, 4, 10], 10), "two different x"),
        (([1, 2, 3], [1, 4], 10), "one value for each"),
        (([1, 2], [0.2, 0.5], 10), "whole number"),
        (([1, 2], [2, 11], 10), "its trials"),
        ((["a", "b"], [2, 5], 10), "labels"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(bl.DataError, match=message):
        bl.wilson_regression(*arguments)


def test_the_plot_marks_dropped_points():
    ax = bl.wilson_regression(pd.Series([1, 2, 3, 4], name="$x$"), [0, 3, 6, 9], 10).plot()
    assert ax.lines[-1].get_xydata().tolist() == [[1, 0]]
    assert ax.get_xlabel() == r"\$x\$"
    plt.close(ax.figure)
