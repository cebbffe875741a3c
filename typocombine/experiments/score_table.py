"""A user's own CSV of scores, from any parser, as a table of results."""

import csv
import io
import math
import re
from pathlib import Path

import polars as pl

from typocombine.errors import InputError
from typocombine.experiments.grid import BASELINE, EVERYTHING
from typocombine.experiments.results import FORMAT_VERSION, pair_table, with_gains
from typocombine.storage import read_text
from typocombine.typology.names import expand
from typocombine.typology.profiler import profile_target
from typocombine.ud.library import Library
from typocombine.ud.sources import Source

_SCORES = {"las": "LAS", "mlas": "MLAS", "gain_las": "gain_LAS", "gain_mlas": "gain_MLAS"}
_TEXT_COLUMNS = ("target", "size", "parser", "auxiliary", "kind", "strategy", "budget", "language", "run", "version")
_NO_AUXILIARY = ("", "-", "none", "baseline", "alone")


def _column(cell: str) -> str:
    return re.sub(r"(m?las)_gain", r"gain_\1", "_".join(re.findall(r"[a-z]+", cell.lower())))


def _records(path: Path, text: str) -> list[tuple[int, dict[str, str]]]:
    """The numbered rows under the header, which a title may precede. Its cells tell the separator."""
    for separator in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            header = next(
                (names for cells in reader if {"target", "auxiliary"} <= set(names := [_column(c) for c in cells])),
                None,
            )
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None
        if header is None:
            continue
        if repeated := [name for name in (*_SCORES, "target", "auxiliary") if header.count(name) > 1]:
            raise InputError(f"{path}: the header has two {repeated[0]} columns")
        for line, cells in rows:
            if any(cells[len(header) :]):
                raise InputError(f"{path}, line {line}: more cells than the header has; is a decimal comma unquoted?")
        return [
            (line, dict(zip(header, cells, strict=False)))
            for line, cells in rows
            if any(cells) and list(map(_column, cells)) != header
        ]
    raise InputError(f"{path}: no header row with the columns `target` and `auxiliary` was found")


def _number(cell: str, place: str) -> float | None:
    if cell.lower() in ("", "-", "na", "n/a", "nan"):
        return None
    try:
        value = float(cell.replace("−", "-").replace(",", ".").rstrip("% \u00a0"))
    except ValueError:
        value = math.nan
    if not abs(value) <= 100:
        raise InputError(f"{place}: {cell!r} is not a score between 0 and 100, or a difference of two")
    return value


def _own_results(path: Path, text: str) -> pl.DataFrame:
    """A study's results.csv, which has its distances already."""
    try:
        table = pl.read_csv(
            text.encode(), infer_schema_length=None, schema_overrides=dict.fromkeys(_TEXT_COLUMNS, pl.String)
        )
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} is damaged: it is not a whole table of a study's results") from None
    if (found := table["format_version"].max()) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found!s}, and this typocombine reads {FORMAT_VERSION}; upgrade it"
        )
    return table.with_columns(
        pl.col(_TEXT_COLUMNS).fill_null("").str.replace(r"^'([=+\-@])", "$1"),
        pl.col(pl.String).exclude(_TEXT_COLUMNS).cast(pl.Float64, strict=False),  # columns with no value
    )


def read_scores(library: Library, path: Path) -> pl.DataFrame:
    text = read_text(path)
    if text.partition("\n")[0].endswith(",format_version"):
        return _own_results(path, text)
    rows = []
    sources: dict[str, Source] = {}
    for line, record in _records(path, text):
        place, row = f"{path}, line {line}", {"seed": record.get("seed", ""), "kind": "single"}
        for role in ("target", "auxiliary"):
            name = record.get(role, "")
            if role == "auxiliary" and name.lower() in (*_NO_AUXILIARY, EVERYTHING):
                row |= (
                    {role: EVERYTHING, "kind": EVERYTHING}
                    if name.lower() == EVERYTHING
                    else {role: BASELINE, "kind": "baseline"}
                )
                continue
            try:
                (source,), _ = expand(library, [name])
            except (InputError, ValueError) as error:
                cause = (
                    error if name and isinstance(error, InputError) else f"the {role} must be one treebank or language"
                )
                raise InputError(f"{place}: {cause}") from None
            row[role] = sources.setdefault(source.name, source).name
        rows.append(row | {column: _number(record[key], place) for key, column in _SCORES.items() if key in record})
    table = pl.DataFrame(rows, infer_schema_length=None)
    scored = [column for column in _SCORES.values() if column in table and table[column].is_not_null().any()]
    if not scored:
        raise InputError(f"{path}: there are no scores; add a column LAS, MLAS, gain_LAS or gain_MLAS")
    table = table.select("target", "auxiliary", "kind", "seed", pl.col(scored).cast(pl.Float64))

    if derived := {
        f"gain_{score}": score for score in ("LAS", "MLAS") if score in scored and f"gain_{score}" not in scored
    }:
        baselines = table.filter(pl.col("kind") == "baseline").drop_nulls(list(derived.values()))
        for target in sorted(set(table["target"]) - set(baselines["target"])):
            raise InputError(f"{path}: {target} has no row with an empty auxiliary and a score, as its baseline")
        table = with_gains(table, ["target"], derived)
    pairs = []
    for (target,), group in table.filter(pl.col("kind") == "single").partition_by("target", as_dict=True).items():
        auxiliaries = [sources[name] for name in group["auxiliary"].unique(maintain_order=True)]
        found = pair_table(library, sources[target], profile_target(library, sources[target]), auxiliaries)
        pairs.append(found.with_columns(target=pl.lit(target)))
    if not pairs:
        raise InputError(f"{path}: no row has an auxiliary")
    table = table.join(pl.concat(pairs, how="diagonal"), on=["target", "auxiliary"], how="left", maintain_order="left")
    return table.with_columns(size=pl.lit("all"), parser=pl.lit(""), strategy=pl.lit(""), budget=pl.lit(""), fold=1)
