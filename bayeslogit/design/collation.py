"""The order in which R sorts labels in an English locale, which is Unicode's default collation."""

import unicodedata
from collections.abc import Iterable

# Signs, digits, and the Latin and IPA letters. Other scripts follow, by code point.
_ALPHABET = (
    " _-\u2013,;:!?.'\u2019\"()[]{}@*/\\&#%`^ˈˌ+<=>|~−ːˑ$0123456789"
    "aɐɑɒbʙɓcɕdɖɗeəɛɘɚɜɝɞʚɤfgɡɢɠʛɣhʜɦɧiıɪɨjʝɟʄklʟɫɬɭɮʎmɱnɴɲɳŋoɶɔɵpɸqrʀɹɺɻɽɾʁsʂʃtʈ"  # noqa: RUF001
    "uʉɥɯɰʊvʋʌwʍxyʏzʐʑʒþʔʼʕʡʢǀǁǂǃʘ"  # noqa: RUF001
)
_RANKS = {letter: rank for rank, letter in enumerate(_ALPHABET)}
_VARIANTS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ð": "d", "đ": "d", "ħ": "h", "ł": "l"}
    | {"ʣ": "dz", "ʤ": "dʒ", "ʥ": "dʑ", "ʦ": "ts", "ʧ": "tʃ", "ʨ": "tɕ"}
)


def sorted_as_in_r(labels: Iterable[str]) -> list[str]:
    """Sort by letter, then by accent, and only then by case, with small letters first."""
    return sorted(labels, key=_key)


def _key(label: str) -> tuple[list[int], str, list[bool]]:
    text = unicodedata.normalize("NFKD", label.strip())
    letters = [
        _RANKS.get(letter, len(_RANKS) + ord(letter))
        for letter in text.casefold().translate(_VARIANTS)
        if not unicodedata.combining(letter)
    ]
    return letters, text.casefold(), [letter.isupper() for letter in text]
