import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from scipy import special

import bayeslogit as bl
from bayeslogit.plots.curves import bin_proportions
from tests.perceiving import chosen_fit, experiment, predicted

D = experiment()
VOWELS = {"mui": [0, 1, 0], "muu": [0, 0, 2]}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def border_points(ax):
    lines = [one for one in ax.collections if getattr(one, "filled", True) is False]
    return np.concatenate([path.vertices for one in lines for path in one.get_paths()])


def test_classify_counts_the_draws_that_each_category_wins():
    formula = "vowel ~ center(x) + scale(z) + (1 | L)"
    fit = chosen_fit(formula, VOWELS, family="categorical", spread=0.5)
    rows = D[["x", "z", "L"]].sample(40, random_state=1)
    found = bl.territorial_map(fit, "x", "z", by="L").classify(rows.astype({"L": str}))
    winners = fit.predict(rows).values.reshape(200, 40, 3).argmax(axis=2)
    shares = (winners[..., None] == np.arange(3)).mean(axis=0)
    assert found.index.equals(rows.index)
    assert found["category"].tolist() == list(np.array(["a", "i", "u"])[shares.argmax(axis=1)])
    assert_allclose(found["certainty"], shares.max(axis=1))


def test_a_classical_fits_certainty_is_a_normal_probability():
    fit, rows = bl.glm("y ~ x", D), pd.DataFrame({"x": [2.0, 8.0]})
    eta = fit.predict(rows, kind="link").table
    found = bl.territorial_map(fit, "x").classify(rows)
    assert found["category"].tolist() == (eta["estimate"] > 0).tolist()
    assert_allclose(found["certainty"], special.ndtr(eta["estimate"].abs() / eta["se"]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"x": [1.0]}, "'training'"),
        ({"x": [np.nan], "training": ["long"]}, "missing"),
        ({"x": [1.0], "training": ["none"]}, "'none'"),
        ({"x": [1.0, -1.0], "training": ["long", "long"]}, "undefined"),
    ],
)
def test_rows_that_cannot_be_classified_are_refused(rows, message):
    territories = bl.territorial_map(chosen_fit("y ~ log(x) + training"), "x", by="training")
    with pytest.raises(bl.BayesLogitError, match=message):
        territories.classify(pd.DataFrame(rows))


def test_one_cues_border_is_drawn_at_the_boundary_on_the_given_axes():
    fit, (_, ax) = chosen_fit("y ~ x + training", [-4, 1, -2]), plt.subplots()
    assert bl.territorial_map(fit, "x", by="training").plot(ax=ax) is ax
    x, height = border_points(ax).T
    ticks = dict(zip([t.get_text() for t in ax.get_yticklabels()], ax.get_yticks(), strict=True))
    for label, boundary in [("long", 4), ("short", 6)]:
        assert_allclose(x[np.abs(height - ticks[label]) < 0.6], boundary, atol=0.02)


def test_two_cues_borders_are_where_the_best_two_categories_tie():
    fit = chosen_fit("vowel ~ center(x) + scale(z)", VOWELS, family="categorical", spread=0)
    ax = bl.territorial_map(fit, "x", "z").plot(reverse=True)
    x, z = border_points(ax).T
    ranked = np.sort(predicted(fit, "mean", x=x, z=z)[0].reshape(-1, 3))
    assert_allclose(ranked[:, 2], ranked[:, 1], atol=0.02)
    assert (ax.xaxis_inverted(), ax.yaxis_inverted()) == (True, True)


def test_facets_and_labels_stay_text():
    data = D.assign(y=D.y.map({0: r"$\a$", 1: "_b"}), voice=D.voice.map(r"$\bad{}$".format))
    fit = chosen_fit("y ~ x + scale(z) + voice", [-4, 1, 1, 0, 0], data=data)
    panels = bl.territorial_map(fit, "x", "z", by="voice").plot()
    assert [panel.get_title()[-3:] for panel in panels] == [r"a\$", r"b\$", r"c\$"]
    for ax in (
        panels[0],
        bl.territorial_map(fit, "x", by="voice").plot(),
        bl.psychometric(fit, "x", by="voice").plot(),
        bl.cue_weights(fit, ["x", "z"], by="voice").plot(),
    ):
        ax.figure.canvas.draw()  # Text that is read as mathematics fails here.


def test_the_roc_is_drawn_over_the_observed_rates():
    fit = chosen_fit("rating ~ signal", [0.5], family="cumulative")
    ax = bl.signal_detection(fit, "signal", present=1).plot()
    rates = [[(D.rating[D.signal == s] >= k).mean() for s in (-1, 1)] for k in (2, 3, 4)]
    assert_allclose(ax.collections[-1].get_offsets(), rates)


def test_counted_trials_are_binned_as_single_ones_are():
    x = np.repeat(np.arange(100.0), 3)
    y = (np.arange(300) % 7 < 3).astype(float)
    single = bin_proportions(x, y, np.ones(300))
    counted = bin_proportions(x[::3], y.reshape(-1, 3).sum(axis=1), np.full(100, 3))
    assert_allclose([counted.x, counted.share], [single.x, y.reshape(10, -1).mean(axis=1)])


def test_a_classical_curves_band_is_the_fits_own_interval():
    fit = bl.glm("G ~ vtl", bl.datasets.simulate_listeners())
    x, edge = bl.psychometric(fit, "vtl").plot().collections[0].get_paths()[0].vertices.T
    limits = fit.predict(pd.DataFrame({"vtl": x})).table[["lower", "upper"]].to_numpy()
    assert np.abs(limits - edge[:, None]).min(axis=1).max() < 1e-6


def test_the_data_shown_are_those_of_the_levels_held():
    steps = D.assign(x=D.x.round())
    fit = chosen_fit("y ~ x + voice", [-4, 1, 0, 0], data=steps)
    ax = bl.psychometric(fit, "x", at={"voice": "c"}).plot()
    heard = steps[D.voice == "c"].groupby("x").y.mean()
    assert_allclose(ax.collections[-1].get_offsets(), heard.reset_index())
