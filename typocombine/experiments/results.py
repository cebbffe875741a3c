"""A study's one tidy table: a row for each run, with its scores, its gains and its pair's distances."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from typocombine.combine.learned import circumstances
from typocombine.evaluation.intervals import LENGTH_BANDS, length_bands
from typocombine.evaluation.scores import HEADLINE, f1
from typocombine.experiments.grid import Grid
from typocombine.experiments.store import Store
from typocombine.parsing.specification import BUDGET
from typocombine.typology.counting import count
from typocombine.typology.methods import METHODS
from typocombine.typology.metrics import distances_to_target
from typocombine.typology.profiler import profile_all
from typocombine.typology.profiles import Profiles, stack
from typocombine.typology.selection import Subjects
from typocombine.typology.vectors import Options
from typocombine.ud.library import Library
from typocombine.ud.sources import Source

FORMAT_VERSION = 2
LENGTH_COLUMNS = {f"gain_LAS_{band.replace(' ', '_')}": band for band in LENGTH_BANDS}


def pair_table(library: Library, target: Source, profile: Profiles, auxiliaries: Sequence[Source]) -> pl.DataFrame:
    """One row for each auxiliary, with a `method/metric` column for every distance that can be had."""
    subjects = Subjects(
        [s.metadata for s in (target, *auxiliaries)], stack([profile, profile_all(library, auxiliaries)])
    )
    columns = {}
    for name, method in METHODS.items():
        covered = np.array([bool(method.covers(metadata)) for metadata in subjects.metadata])
        if not covered[0] or covered.sum() < 2 or (method.needs == "trees" and profile.lack_trees[0]):
            continue
        rows = np.flatnonzero(covered).tolist()
        known = (
            subjects
            if covered.all()
            else Subjects([subjects.metadata[row] for row in rows], subjects.profiles.take(rows))
        )
        vectors = method.vectors(known, Options(punctuation=method.punctuation))
        for metric in dict.fromkeys(
            [method.metric, "cosine", "euclidean", *["root-cosine"] * (vectors.counts is not None)]
        ):
            columns[f"{name}/{metric}"] = distances = np.full(len(auxiliaries), np.nan)
            distances[covered[1:]] = distances_to_target(vectors, metric)
    known_of_pairs = circumstances(subjects, subjects.profiles.size()[1:]).select("genre_overlap")
    return known_of_pairs.with_columns(auxiliary=pl.Series([s.name for s in auxiliaries]), **columns).fill_nan(None)


def _runs(grid: Grid, store: Store) -> pl.DataFrame:
    rows = []
    for cell, trial in grid.trials.items():
        if (outcome := store.get(trial.key)) is None:
            continue
        mix, bands = trial.specification.mix, length_bands(outcome.test.lengths)
        own = mix.target.take([]) if cell.kind == "zero-trees" else mix.target
        row = {
            **asdict(cell),
            "language": grid.sources[cell.target].metadata.language or cell.target,
            "init": trial.specification.config.init,
            "target_sentences": len(own),
            "target_words": own.size,
            "auxiliary_words": sum(treebank.size for treebank in mix.parts) - own.size,
            **{metric: outcome.test[metric] for metric in HEADLINE},
            **{f"dev_{metric}": outcome.dev[metric] for metric in HEADLINE},
        }
        for band, column in enumerate(LENGTH_COLUMNS):
            within = outcome.test.of("LAS")[bands == band]
            row[column] = float(f1(within.sum(axis=0))) if len(within) else None
        rows.append(row | {"seconds": outcome.seconds, "run": trial.key, "version": outcome.signature["version"]})
    return pl.DataFrame(rows, infer_schema_length=None).cast(dict.fromkeys(LENGTH_COLUMNS, pl.Float64))


def with_gains(runs: pl.DataFrame, keys: list[str], scores: Mapping[str, str]) -> pl.DataFrame:
    """`scores` maps each gain column to the score that it compares with the baseline of the same `keys`."""
    is_mixed = pl.col("kind") != "baseline"
    baselines = runs.filter(~is_mixed).group_by(keys).agg(pl.col(set(scores.values())).mean().name.prefix("alone "))
    gains = {name: pl.when(is_mixed).then(pl.col(score) - pl.col(f"alone {score}")) for name, score in scores.items()}
    return runs.join(baselines, on=keys, how="left", maintain_order="left").with_columns(**gains).drop("^alone .*$")


def results_table(library: Library, grid: Grid, store: Store) -> pl.DataFrame:
    scores = {
        f"{split}gain_{metric}": f"{split}{metric}" for split in ("", "dev_") for metric in ("UPOS", "LAS", "MLAS")
    }
    runs = with_gains(
        _runs(grid, store),
        ["target", "size", "parser", "fold", "seed", *BUDGET],
        scores | {c: c for c in LENGTH_COLUMNS},
    )
    pairs = []
    for (target, size), train in grid.training_data.items():
        singles = dict.fromkeys(c.auxiliary for c in grid.trials if c.target == target and c.kind == "single")
        if singles:
            table = pair_table(library, grid.sources[target], count(train, target), [grid.sources[n] for n in singles])
            pairs.append(table.with_columns(target=pl.lit(target), size=pl.lit(size)))
    if pairs:
        runs = runs.join(
            pl.concat(pairs, how="diagonal"), on=["target", "size", "auxiliary"], how="left", maintain_order="left"
        )
    return runs.with_columns(pl.col(pl.Float64).round(5), format_version=FORMAT_VERSION)
