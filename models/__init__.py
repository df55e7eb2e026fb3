"""The models of Barreda & Silbert (2023), chapters 3 to 13. `python -m models` refits them."""

from importlib import import_module

from models.example import Example

CHAPTERS = range(3, 14)

EXAMPLES: dict[str, Example] = {
    f"ch{chapter:02}_{name}": example
    for chapter in CHAPTERS
    for name, example in import_module(f"models.ch{chapter:02}").MODELS.items()
}
