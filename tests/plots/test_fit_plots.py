import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot as plt

import bayeslogit as bl
from bayeslogit.plots import style
from bayeslogit.sampling import Settings
from tests.handmade import FORMULAS, fit_of, frame, made_up_fit

D = frame()


@pytest.fixture(autouse=True)
def settings_are_left_alone():
    before = dict(mpl.rcParams)
    yield
    plt.close("all")
    assert dict(mpl.rcParams) == before


def texts(labels):
    return [label.get_text() for label in labels]


def test_intervals_are_the_tables():
    result = fit_of("gaussian").fixef()
    _, given = plt.subplots()
    assert result.plot(given) is given
    np.testing.assert_allclose(given.lines[0].get_xdata(), result.table["mean"])
    ends = np.array(given.collections[0].get_segments())[..., 0]
    np.testing.assert_allclose(ends, result.table[["q2.5", "q97.5"]])
    assert texts(given.get_yticklabels()) == list(result.labels)


def test_the_look_does_not_undo_what_a_notebooks_backend_sets():
    with mpl.rc_context():
        style.styled(mpl.interactive)(True)
        assert mpl.is_interactive()


def test_labels_are_never_mathematics():
    odd = {"a": r"$\bad{$", "b": "_b", "c": "$$"}
    data = D.assign(**{"$^$": D.f.map(odd), "$_$": D.x})
    fit = made_up_fit("`$_$` ~ z + (1 | `$^$`)", data)
    for ax in (
        fit.ranef("$^$").plot(),
        fit.check(),
        *fit.plot_traces()[:1],
        fit.plot_effects("$^$"),
    ):
        ax.figure.canvas.draw()
    legend = fit.plot_effects("z", "$^$").get_legend()
    assert texts(legend.get_texts()) == [r"\$\$", r"\$\bad{\$", "_b"]


@pytest.mark.parametrize("family", FORMULAS)
def test_each_family_has_a_check_that_shows_the_data(family):
    ax = np.ravel(fit_of(family).check())[0]
    assert texts(ax.get_legend().get_texts())[0] == "observed"
    if ax.patches:
        assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)


def test_a_check_shows_the_observed_shares():
    heights = [bar.get_height() for bar in fit_of("categorical").check().patches]
    np.testing.assert_allclose(heights, D.vowel.value_counts(normalize=True).sort_index())
    zeros = fit_of("poisson").check().patches[0].get_height()
    assert zeros == pytest.approx(np.average(D["count"] == 0, weights=D.w))


def test_a_binary_prior_is_shown_on_both_scales():
    fit = made_up_fit("yes ~ 1", family="bernoulli")
    fit.parameter_draws["b"][..., 0] = np.resize([-20, 20, 20, 0], (2, 150))
    link, probability = bl.Fit(fit.model, fit.parameter_draws, Settings(prior_only=True)).check()
    assert (link.get_xlabel(), probability.get_xlabel()) == ("logit scale", "P(yes = 'yes')")
    assert probability.get_title().startswith("75%")


def test_effects_along_a_number_are_predictions():
    fit = fit_of("bernoulli")
    x, y = fit.plot_effects("x", "f").lines[1].get_data()
    new = D[: len(x)].assign(x=x, f="b")
    np.testing.assert_allclose(y, fit.predict(new, groups="none").table["mean"])


def test_effects_of_categories_have_a_panel_each():
    panels = fit_of("cumulative").plot_effects("f")
    np.testing.assert_allclose(sum(np.array(ax.lines[1].get_ydata()) for ax in panels), 1)
    observed = (D.rating == 2).groupby(D.f).mean()
    np.testing.assert_allclose(panels[0].lines[0].get_ydata(), observed)
    with pytest.raises(bl.BayesLogitError, match="4 panel"):
        fit_of("cumulative").plot_effects("f", ax=plt.gca())


def test_an_interaction_plot_of_the_data():
    ax = bl.interaction_plot(D, "f", "h", "y", statistic="median")
    cells = D.pivot_table("y", "h", "f", aggfunc="median")
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], cells)
    assert texts(ax.get_legend().get_texts()) == ["2", "10", "101"]


def test_traces_mark_divergences():
    fit = made_up_fit("y ~ x")
    fit.parameter_draws.stats["diverging"][1, 7] = True
    (ax,) = fit.plot_traces("b_x")
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), fit.draws().loc[1, "b_x"])
    assert list(ax.lines[2].get_xydata()[0]) == [7, fit.draws().loc[(1, 7), "b_x"]]
