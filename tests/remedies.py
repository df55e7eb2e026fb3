"""Doing what a message says: running the line that it offers, or passing the options it names."""

import io
import re
import warnings

import pandas as pd
import polars as pl

from bayeslogit.errors import BayesLogitError

LIBRARIES = {"pandas": pd, "polars": pl}


def said(call, *arguments, **options):
    """Return the result or None, and the text of any refusal and warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result, text = call(*arguments, **options), ""
        except BayesLogitError as error:
            result, text = None, str(error)
    return result, text + " ".join(str(warning.message) for warning in caught)


def offered(message):
    return re.findall("`([^`]+)`", message)


def apply(message, data, choice=0):
    """Return the frame after one of the lines that the message offers."""
    names = {"data": data.copy() if isinstance(data, pd.DataFrame) else data, "pd": pd, "pl": pl}
    with warnings.catch_warnings(action="error"):
        exec([code for code in offered(message) if code.startswith("data")][choice], names)
    return names["data"]


def options_in(code):
    return eval(f"dict({code})")


def read(library, text, **options):
    return library.read_csv(io.StringIO(text), **options)
