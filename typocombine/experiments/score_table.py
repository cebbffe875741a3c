"""A user's own CSV of scores, from any parser, as a table of results."""

import csv
import io
import math
import re
from itertools import chain, repeat
from pathlib import Path

import polars as pl

from typocombine.combine.evidence import TERMS
from typocombine.combine.learned import FORECAST
from typocombine.errors import InputError
from typocombine.evaluation.scores import HEADLINE
from typocombine.experiments.choices import EVERYTHING
from typocombine.experiments.grid import BASELINE
from typocombine.experiments.results import FORMAT_VERSION, LENGTH_COLUMNS, pair_table, with_gains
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
    "effort",
    "init",
    "encoder",
    "shares",
    "run",
    "version",
)
_COUNT_COLUMNS = (
    "fold",
    "seed",
    "updates",
    "batch_words",
    "target_sentences",
    "target_words",
    "auxiliary_words",
    "format_version",
)
_DISTANCE_COLUMNS = [f"{method}/{metric}" for method in METHODS for metric in METRICS]
_MEASURE_COLUMNS = (
    *(f"{split}{gain}{metric}" for gain in ("", "gain_") for split in ("", "dev_") for metric in HEADLINE),
    *LENGTH_COLUMNS,
    "seconds",
    "genre_overlap",
    "entropy",
    *TERMS,
    *FORECAST,
    *_DISTANCE_COLUMNS,
)
_SETTING_COLUMNS = ("size", "sentences", "target_size", "target_sentences", "parser", "effort", "encoder", "fold")
"""A row is compared with the baseline that agrees with it in these, and in any other column that tells two apart."""
_SEED_SPREAD = 5  # baselines that lie further apart are not repeats of one training
_NO_AUXILIARY = ("", "-", "none", "baseline", "alone")
Records = list[tuple[int, dict[str, str]]]
"""Each row's line, and its cells by column."""


def _column(cell: str) -> str:
    return re.sub(r"(m?las)_gain", r"gain_\1", "_".join(re.findall(r"[a-z0-9]+", cell.lower())))


def _records(path: Path, text: str) -> Records:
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
            (line, dict(zip(header, chain(cells, repeat("")), strict=False)))
            for line, cells in rows
            if any(cells) and list(map(_column, cells)) != header
        ]
    raise InputError(f"{path}: no header row with the columns `target` and `auxiliary` was found")


def _number(cell: str, place: str, limit: float = 100) -> float | None:
    if cell.lower() in ("", "-", "na", "n/a", "nan"):
        return None
    try:
        value = float(cell.replace("−", "-").replace(",", ".").rstrip("% \u00a0"))
    except ValueError:
        value = math.nan
    if not abs(value) <= limit:
        raise InputError(f"{place}: {cell!r} is not a score between 0 and 100, or a difference of two")
    return value


def _own_results(path: Path, records: Records) -> pl.DataFrame:
    """A study's results.csv, which has its distances already. Users add and delete columns, and save it again."""
    records = [(line, record) for line, record in records if record.get("kind")]  # not a row of totals
    texts = {
        name: [re.sub(r"^'([=+\-@])", r"\1", record.get(name, "")) for _, record in records] for name in _TEXT_COLUMNS
    }
    known = {_column(name): name for name in (*_COUNT_COLUMNS, *_MEASURE_COLUMNS)}
    numbers = {
        known[key]: [_number(record[key], f"{path}, line {line}", math.inf) for line, record in records]
        for key in (records[0][1] if records else ())
        if key in known
    }
    table = pl.DataFrame(texts | numbers, schema_overrides=dict.fromkeys(numbers, pl.Float64))
    if (found := max(filter(None, numbers.get("format_version", [])), default=0)) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found:g}, and this typocombine reads {FORMAT_VERSION}; upgrade it"
        )
    if not {"gain_LAS", "gain_MLAS", "gain_UPOS"} & set(numbers):
        raise InputError(f"{path}: the column gain_LAS is missing")
    table = table.cast({name: pl.Int64 for name in _COUNT_COLUMNS if name in table})
    return table if "fold" in table else table.with_columns(fold=1)


def _with_settings(path: Path, table: pl.DataFrame, records: Records, score: str) -> pl.DataFrame:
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
    records = _records(path, read_text(path))
    columns = {key for _, record in records[:1] for key in record}
    if "kind" in columns and columns & set(map(_column, ("format_version", *_DISTANCE_COLUMNS))):
        return _own_results(path, records)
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
