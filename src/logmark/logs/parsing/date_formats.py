"""The ways in which people and programs spell a date."""

import re

import polars as pl

from logmark.logs.parsing.column_types import sample

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
# Each spelling of a date, with what its groups stand for. "1" and "2" are day and month in either order.
DATES = {
    r"(\d{4})\s*[-/.年년]\s*(\d\d?)\s*[-/.月월]\s*(\d\d?)": "Ymd",
    r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)": "12Y",
    rf"(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?({MONTH})[-/ .,]*(\d{{4}}|\d\d)(?!\d)": "dbY",
    rf"({MONTH})[-/ .]+(\d\d?)(?:st|nd|rd|th)?[-/ ,]+(\d{{4}})": "bdY",
    rf"(\d{{4}})[-/ ]({MONTH})[-/ ](\d\d?)": "Ybd",
    rf"({MONTH}) +(\d\d?) +(\d\d):(\d\d):(\d\d) (\d{{4}})": "bdHMSY",
    r"(\d{4})-?W(\d\d)-?([1-7])": "GVu",
    r"(\d{4})-?(\d{3})(?=T)": "Yj",  # without a time, it could be an invoice's number
    r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\.\d+)": "YmdHMSf",
    r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[T_ -]?(\d\d)(\d\d)?(\d\d)?)?(?![\d.:])": "YmdHMS",
}
TIME = r"(?:[\sT,_:.日일-]|at)*(?:(\d\d?)(?:[:.h-](\d\d)(?:[:.-](\d\d)([.,]\d+)?)?)?\s*([ap]m)?)?"

# The stems of the months in German, French, Spanish, Italian, Dutch and Portuguese, where English differs.
MONTHS = {
    "Jan": "jan|jän|ene|gen",
    "Feb": "feb|f[eé]v",
    "Mar": "m[aä]r|mrz|maa|mrt",
    "Apr": "a[pvb]r",
    "May": "ma[iyg]|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|ago|ao[uû]",
    "Sep": "se[pt]",
    "Oct": "o[ckut]t",
    "Nov": "nov",
    "Dec": "d[eéi][cz]",
}
# Rarer spellings, and how each becomes one that `pattern_of` knows.
RESPELLINGS = {
    r"^(.*\d:\d\d) (?:[-\x{2013}]|to) .*\d:\d\d$": "$1",  # of a range, its start
    r"(:\d\d),(\d+)$": "$1.$2",
    r"(?i)([ap])\.m\.?$": "${1}m",
    r"(\d)(?:st|nd|rd|th|er)\b": "$1",
    r"(:\d\d) (?:[A-Z]{1,3}[SD]?T|UTC|Uhr)( \d{4})?$": "$1$2",
    r"^\p{L}+[.,]* (\d\d?[-/. ]+(?:\d\d?[-/.]|\p{L}))": "$1",  # a weekday in any language
    r" de ": " ",
    r"(?:오전|午前|上午) ?([\d:]+)$": "$1 am",
    r"(?:오후|午後|下午) ?([\d:]+)$": "$1 pm",
    r"^(\d{4})[-/M](\d\d)$": "$1-$2-01",
    r"^(\d\d?)/(\d{4})$": "$2-$1-01",
    r"^(\p{L}{3,}\.?)[- ](\d{4})$": "1 $1 $2",
}


def pattern_of(text: str, order: str) -> str | None:
    """The strptime pattern that one cell is written in."""
    for spelling, parts in DATES.items():
        found = re.fullmatch(rf"(?:({WEEKDAY})[,. ]+)?{spelling}{TIME}", text, re.IGNORECASE)
        if not found:
            continue
        if parts == "12Y":
            parts = "Ymd" if order == "yearfirst" else "dmY" if order == "dayfirst" else "mdY"
        clock = "IMSfp" if found.groups()[-1] else "HMSfp"
        pattern, at = "", 0
        for group, code in enumerate("a" + parts + clock, 1):
            if value := found[group]:
                code = code.upper() if code in "ab" and len(value) > 3 else code
                code = "y" if code == "Y" and len(value) == 2 else ".f" if code == "f" else code
                pattern += text[at : found.start(group)] + "%" + code
                at = found.end(group)
        pattern += text[at:]
        return pattern
    return None


def respelled(text: pl.Series, unread: pl.Series) -> pl.Series:
    """Only the respellings that some unread cell needs are paid for."""
    text, some = (part.str.normalize("NFKC") for part in (text, sample(unread, 2000)))
    months = {
        rf"(?i)(^|\d[-/. ]+)(?:{stems})\p{{L}}*\.?": f"${{1}}{month}" for month, stems in MONTHS.items()
    }
    named = some.str.contains(r"\p{L}{3}.*\d\d").any()
    for old, new in (RESPELLINGS | (months if named else {})).items():
        if some.str.contains(old).any():
            text, some = text.str.replace_all(old, new), some.str.replace_all(old, new)
    return text
