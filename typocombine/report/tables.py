"""Tables as people read them, and as CSV and LaTeX."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from typocombine.storage import write_text

_FORMULA = r"^([=+\-@\t\r])"
_FINE = ("distance", "p", "q", "value", "value_a", "value_b")
_CHANGES = "gain|^over_|^(measured|predicted)_|^(r|low|high)$"
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def cell(column: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        is_change = re.search(_CHANGES, column) and not column.endswith("_sd")
        return f"{value:.4f}" if column in _FINE or "/" in column else f"{value:+.2f}" if is_change else f"{value:.2f}"
    if isinstance(value, list):
        return ("; " if column == "shares" else ", ").join(value)
    return "" if value is None else str(value)


def readable(table: pl.DataFrame) -> tuple[list[str], list[list[str]], list[bool]]:
    """The headings, the cells, and which columns are numbers. Intervals join up, and empty columns go."""
    columns: dict[str, list[str]] = {}
    numeric = []
    for series in table:
        name, cells = series.name, [cell(series.name, value) for value in series.to_list()]
        if name.rpartition("_")[2] == "high" and (low := name.removesuffix("high") + "low") in columns:
            joined = [f"{a} to {b}" if a else "" for a, b in zip(columns.pop(low), cells, strict=True)]
            columns[name.removesuffix("high") + "interval"] = joined
        elif any(cells) or not cells:
            columns[name] = cells
            numeric.append(series.dtype.is_numeric())
    headings = [
        "95% interval" if name.endswith("interval") else name if "-" in name else name.replace("_", " ")
        for name in columns
    ]
    return headings, [list(row) for row in zip(*columns.values(), strict=True)], numeric


def asides(table: pl.DataFrame, columns: Sequence[str]) -> list[list[str]]:
    """For each row, the lines that stand under it in place of columns that would make it too wide."""
    cells = ([(column, cell(column, row[column])) for column in columns] for row in table.iter_rows(named=True))
    return [[f"{column}: {text}" for column, text in row if text] for row in cells]


def to_csv(table: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = table.with_columns(pl.col(pl.List(pl.String)).list.join("; "))
    table = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
    return table.rename(lambda name: re.sub(_FORMULA, r"'\1", name)).write_csv()


def write_csv(table: pl.DataFrame, path: Path) -> None:
    write_text(path, to_csv(table))


def to_latex(table: pl.DataFrame) -> str:
    """A tabular for the booktabs package."""

    def line(cells: list[str]) -> str:
        escaped = (
            re.sub(r"[\\~^<>|&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text) for text in cells
        )
        return "{}" + " & ".join(" ".join(text.split()) for text in escaped) + r" \\"

    headings, rows, numeric = readable(table)
    layout = "".join("r" if number else "l" for number in numeric)
    lines = [
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        line(headings),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
