"""A study's one tidy table: a row for each run, with its scores, its gains and its pair's distances."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from typocombine.combine.evidence import TERMS, genre_overlap, terms_of
from typocombine.combine.learned import entropy
from typocombine.evaluation.intervals import LENGTH_BANDS, length_bands
from typocombine.evaluation.scores import HEADLINE, f1
from typocombine.experiments.choices import EVERYTHING, SINGLE, Choice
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
    names = [source.name for source in auxiliaries]
    return pl.DataFrame({"genre_overlap": genre_overlap(subjects), "auxiliary": names, **columns}).fill_nan(None)


def _set_row(choice: Choice, pairs: pl.DataFrame) -> dict[str, object]:
    """What the learned ranker sees of a set, and what it predicted if it proposed the set."""
    shares = np.array(choice.shares or [1 / len(choice.sources)] * len(choice.sources))
    places = [pairs["auxiliary"].to_list().index(source.name) for source in choice.sources]
    means = shares @ terms_of(pairs, TERMS).to_numpy()[places]
    listed = "+".join(f"{share:g}" for share in choice.shares) or None
    described = {"shares": listed, "entropy": entropy(shares), **dict(zip(TERMS, means.tolist(), strict=True))}
    return {"auxiliary": choice.name, "kind": choice.kind, **described, **choice.forecast}


def _descriptions(library: Library, grid: Grid, target: str, size: str) -> Iterator[pl.DataFrame]:
    """Of one target's single auxiliaries, and of its sets."""
    choices = [c for key, c in grid.choices.items() if key[:2] == (target, size) and c.kind != EVERYTHING]
    if not (members := list(dict.fromkeys(source for choice in choices for source in choice.sources))):
        return
    pairs = pair_table(library, grid.sources[target], count(grid.training_data[target, size], target), members)
    yield pairs.filter(pl.col("auxiliary").is_in([c.name for c in choices if c.kind == SINGLE])).with_columns(
        kind=pl.lit(SINGLE)
    )
    if sets := [choice for choice in choices if choice.kind != SINGLE]:
        pairs = pairs.with_columns(auxiliary_words=pl.Series([grid.lent_words[source.name] for source in members]))
        yield pl.DataFrame([_set_row(choice, pairs) for choice in sets], schema_overrides={"shares": pl.String})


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
            **{key: getattr(trial.specification.config, key) or "" for key in ("effort", "init", "encoder")},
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
    described = [
        table.with_columns(target=pl.lit(target), size=pl.lit(size))
        for target, size in grid.training_data
        for table in _descriptions(library, grid, target, size)
    ]
    if described:
        keys = ["target", "size", "auxiliary", "kind"]
        runs = runs.join(pl.concat(described, how="diagonal"), on=keys, how="left", maintain_order="left")
    return runs.with_columns(pl.col(pl.Float64).round(5), format_version=FORMAT_VERSION)
