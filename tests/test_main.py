import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import image

import bayeslogit as bl
from bayeslogit import chapter10
from tests.perceiving import monte_carlo_error

BOOK_ESS = 625  # The book's means err by up to 0.04 SD.


def fit_and_published(shared, formula, name):
    experiment = pd.read_csv(shared / "data/book/exp_data.csv")
    fit = chapter10.model(formula, experiment).fit(seed=1, progress=False)
    assert fit.diagnostics.divergences == 0
    reference = json.loads((shared / f"reference/book/{name}.json").read_text())
    return fit, pd.DataFrame(reference["derived"]["hypothesis"])


def assert_agrees(result, published, rounding):
    mean, sd = published["mean"].to_numpy(), published["sd"].to_numpy()
    error = np.hypot(monte_carlo_error(result), sd / np.sqrt(BOOK_ESS))
    assert (np.abs(result.table["mean"] - mean) < 4.5 * error + rounding).all()
    np.testing.assert_allclose(result.table["sd"], sd, rtol=0.15)


def test_the_books_boundaries(shared):
    fit, published = fit_and_published(shared, chapter10.VTL_FORMULA, "ch10_model_gender_vtl")
    assert_agrees(fit.means("A"), published[1:3], 0)
    assert_agrees(fit.slopes("vtl", "A"), published[4:6], 0)
    centre = fit.model.data["vtl"].mean()
    assert_agrees(bl.boundary(fit, "vtl") - centre, published[6:7], 0)  # 13.61 cm
    assert_agrees(bl.boundary(fit, "vtl", by="A") - centre, published[7:9], 0)  # 14.03, 12.38


def test_the_books_bias_and_sensitivity(shared):
    fit, published = fit_and_published(shared, chapter10.DETECTION_FORMULA, "ch10_model_gender_dt")
    overall = bl.signal_detection(fit, "F_v", present=1)
    by_age = bl.signal_detection(fit, "F_v", present=1, by="A_v")
    for measure, rows in [("bias", published[:3]), ("sensitivity", published[3:])]:
        assert_agrees(overall[measure], rows[:1], 0.005)
        assert_agrees(by_age.sel(measure=measure), rows[1:], 0.005)


def run_main(folder, *arguments):
    command = [sys.executable, "-m", "bayeslogit", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_the_main_job_reports_simulated_listeners(tmp_path):
    finished = run_main(tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.startswith("SIMULATED")
    assert "sensitivity" in finished.stdout
    boundaries = finished.stdout.split("The boundary for each apparent age")[1].splitlines()[4:6]
    for line, truth in zip(boundaries, (14.03, 12.40), strict=True):
        # One draw with a slope near zero leaves a boundary without a mean or SD.
        median, low, high = map(float, line.split()[3:6])
        assert median == pytest.approx(truth, abs=4 * (high - low) / 3.92)
    assert image.imread(tmp_path / "territorial_map.png").std() > 0.1


def test_a_refusal_is_a_message_and_not_a_traceback(tmp_path, monkeypatch):
    (tmp_path / "book").mkdir()
    (tmp_path / "book/exp_data.rda").write_text("not the data")
    monkeypatch.setenv("BAYESLOGIT_DATA", str(tmp_path))
    finished = run_main(tmp_path, "--data", "book")
    assert finished.returncode == 1
    assert "checksum" in finished.stderr
    assert "Traceback" not in finished.stderr
