"""Showing tables and notes, as text or in a notebook."""

import html

import pandas as pd


class Sentences(pd.Series):
    """A Series of text that prints in full, so that it can be copied."""

    def __repr__(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return super().__repr__()


def _number(value: float) -> str:
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e6 else f"{value:.3g}"


def as_text(*parts: str | pd.DataFrame, most_rows: int = 60) -> str:
    return "\n".join(
        part if isinstance(part, str) else part.to_string(max_rows=most_rows, float_format=_number)
        for part in parts
    )


def as_html(*parts: str | pd.DataFrame, most_rows: int = 60) -> str:
    body = "".join(
        f'<div style="white-space: pre-wrap">{html.escape(part)}</div>'
        if isinstance(part, str)
        else part.to_html(max_rows=most_rows, float_format=_number)
        for part in parts
    )
    # The class keeps a notebook from reading "$" in a label as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
