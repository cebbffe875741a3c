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
from typocombine.typology.methods import METHODS
from typocombine.typology.metrics import METRICS
from typocombine.typology.names import expand, with_distinct_names
from typocombine.typology.profiler import profile_target
from typocombine.ud.library import Library
from typocombine.ud.sources import Source

_SCORES = {"las": "LAS", "mlas": "MLAS", "gain_las": "gain_LAS", "gain_mlas": "gain_MLAS"}
_TEXT_COLUMNS = (
    "target",
    "size",
    "parser",
    "auxiliary",
    "kind",
    "strategy",
    "budget",
    "language",
    "init",
    "run",
    "version",
)
_COUNT_COLUMNS = "fold|seed|updates|format_version|target_sentences|(target|auxiliary)_words"
_DISTANCE = f"({'|'.join(METHODS)})/({'|'.join(METRICS)})"
_NUMBER_COLUMNS = f"{_COUNT_COLUMNS}|{_DISTANCE}|seconds|genre_overlap|(dev_)?(gain_)?(UPOS|UAS|M?LAS)(_[0-9o].*)?"
_SETTING_COLUMNS = ("size", "sentences", "target_size", "target_sentences", "parser", "effort", "encoder", "fold")
"""A row is compared with the baseline that agrees with it in these, and in any other column that tells two apart."""
_SEED_SPREAD = 5  # baselines that lie further apart are not repeats of one training
_NO_AUXILIARY = ("", "-", "none", "baseline", "alone")


def _column(cell: str) -> str:
    return re.sub(r"(m?las)_gain", r"gain_\1", "_".join(re.findall(r"[a-z0-9]+", cell.lower())))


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


def _own_results(path: Path, text: str, separator: str) -> pl.DataFrame:
    """A study's results.csv, which has its distances already. Users add and delete columns, and save it again."""
    try:
        table = pl.read_csv(text.encode(), separator=separator, infer_schema=False).drop_nulls("target")
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} is damaged: it is not a whole table of a study's results") from None
    texts = [
        pl.col(c).fill_null("").str.replace(r"^'([=+\-@])", "$1") if c in table else pl.lit("").alias(c)
        for c in _TEXT_COLUMNS
    ]
    numbers = [
        pl.col(c).str.replace(",", ".").cast(pl.Float64, strict=False)
        for c in table.columns
        if re.fullmatch(_NUMBER_COLUMNS, c)
    ]
    table = table.select(*texts, *numbers).with_columns(pl.col(f"^({_COUNT_COLUMNS})$").cast(pl.Int64))
    if "format_version" in table and (found := table["format_version"].max() or 0) > FORMAT_VERSION:  # type: ignore[operator]
        raise InputError(
            f"{path} has format version {found!s}, and this typocombine reads {FORMAT_VERSION}; upgrade it"
        )
    if not any(column in table for column in ("gain_LAS", "gain_MLAS", "gain_UPOS")):
        raise InputError(f"{path}: the column gain_LAS is missing")
    return table if "fold" in table else table.with_columns(fold=1)


def _with_settings(
    path: Path, table: pl.DataFrame, records: list[tuple[int, dict[str, str]]], score: str
) -> pl.DataFrame:
    """A `size` column that, with the target, leads each row to its own baseline."""
    others = dict.fromkeys(
        key for _, record in records for key in record if key not in (*_SCORES, "target", "auxiliary", "seed")
    )
    cells = {key: pl.Series([record.get(key, "") for _, record in records]) for key in others}
    is_baseline, keys = table["kind"] == "baseline", []
    for key, values in cells.items():
        pairs = pl.DataFrame([table["target"], values.alias("value")])
        baselines = pairs.filter(is_baseline).unique()
        all_match = pairs.join(baselines, on=["target", "value"], how="anti").is_empty()
        if key in _SETTING_COLUMNS or (all_match and baselines["target"].is_duplicated().any()):
            keys.append(values)
    size = pl.concat_str(keys, separator=", ") if keys else pl.lit("all")
    table = table.with_columns(size=size, line=pl.Series([line for line, _ in records]))
    baselines = table.filter(is_baseline).drop_nulls(score).sort(score)
    for group in baselines.partition_by("target", "size"):
        if group[score][-1] - group[score][0] > _SEED_SPREAD:
            lines = "{} and {}".format(*sorted(group["line"].gather([0, -1])))
            raise InputError(
                f"{path}, lines {lines}: two baselines of {group['target'][0]} score {group[score][0]:g} and "
                f"{group[score][-1]:g}; add a column `size` that says which rows go with which"
            )
    return table


def read_scores(library: Library, path: Path) -> pl.DataFrame:
    text = read_text(path)
    for separator in ",;\t":
        header = {cell.strip('"\r ') for cell in text.partition("\n")[0].split(separator)}
        if {"target", "auxiliary", "kind"} <= header and any(
            re.fullmatch(_DISTANCE + "|format_version", c) for c in header
        ):
            return _own_results(path, text, separator)
    records = _records(path, text)
    rows = []
    sources: dict[str, Source] = {}
    for line, record in records:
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
            (source,) = with_distinct_names([source], beside=list(sources.values()))
            row[role] = sources.setdefault(source.name, source).name
        rows.append(row | {column: _number(record[key], place) for key, column in _SCORES.items() if key in record})
    table = pl.DataFrame(rows, infer_schema_length=None)
    scored = [column for column in _SCORES.values() if column in table and table[column].is_not_null().any()]
    if not scored:
        raise InputError(f"{path}: there are no scores; add a column LAS, MLAS, gain_LAS or gain_MLAS")
    table = table.select("target", "auxiliary", "kind", "seed", pl.col(scored).cast(pl.Float64))
    table = _with_settings(path, table, records, scored[0])

    if derived := {
        f"gain_{score}": score for score in ("LAS", "MLAS") if score in scored and f"gain_{score}" not in scored
    }:
        baselines = table.filter(pl.col("kind") == "baseline").drop_nulls(list(derived.values()))
        for target, line in table.join(baselines, on=["target", "size"], how="anti").select("target", "line").rows():
            raise InputError(
                f"{path}, line {line}: {target} has no row with an empty auxiliary and a score as its baseline"
            )
        table = with_gains(table, ["target", "size"], derived)
    pairs = []
    for (target,), group in table.filter(pl.col("kind") == "single").partition_by("target", as_dict=True).items():
        auxiliaries = [sources[name] for name in group["auxiliary"].unique(maintain_order=True)]
        found = pair_table(library, sources[target], profile_target(library, sources[target]), auxiliaries)
        pairs.append(found.with_columns(target=pl.lit(target)))
    if not pairs:
        raise InputError(f"{path}: no row has an auxiliary")
    table = table.join(pl.concat(pairs, how="diagonal"), on=["target", "auxiliary"], how="left", maintain_order="left")
    return table.drop("line").with_columns(parser=pl.lit(""), strategy=pl.lit(""), budget=pl.lit(""), fold=1)
