"""What a table of results says: each analysis is a table of its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.stats import t as student

from typocombine.combine.evidence import TERMS
from typocombine.combine.learned import FORECAST
from typocombine.experiments.choices import EVERYTHING, PROPOSED, RANDOM_SET
from typocombine.experiments.correlation import POOLED, correlations
from typocombine.experiments.picks import picks
from typocombine.experiments.results import LENGTH_COLUMNS

_SETTING = ["target", "size", "parser", "strategy", "budget"]


def covered(table: pl.DataFrame, gain: str) -> float | None:
    """The percentage of the gains that lie within their predicted intervals."""
    if not set(FORECAST) <= set(table.columns):
        return None
    share: float | None = table.select(100 * pl.col(gain).is_between("predicted_low", "predicted_high").mean()).item()
    return share


@dataclass(frozen=True, eq=False)
class Analysis:
    results: pl.DataFrame

    def _present(self, *columns: str) -> list[str]:
        return [c for c in columns if c in self.results and self.results[c].is_not_null().any()]

    @cached_property
    def _budgets(self) -> list[str]:
        """The columns that tell a target's baselines apart, where its mixes train for different times."""
        baselines = self.results.filter(kind="baseline").group_by("target", "size", "parser", "fold")
        return [c for c in self._present("updates", "batch_words") if baselines.agg(pl.col(c).n_unique() > 1)[c].any()]

    @cached_property
    def distances(self) -> list[str]:
        return self._present(*(column for column in self.results.columns if "/" in column and column not in TERMS))

    @cached_property
    def gains(self) -> list[str]:
        """The gains that are analysed: in LAS and MLAS, or in UPOS for a study of taggers."""
        scored = [gain for gain in self._present("gain_LAS", "gain_MLAS") if self.results[gain].abs().max()]
        return scored or self._present("gain_UPOS")

    @cached_property
    def means(self) -> pl.DataFrame:
        """One row for each mix, averaged over seeds and folds. A `group` is a target in one setting."""
        mixed = self.results.filter(~pl.col("kind").is_in(["baseline", "zero-trees"]))
        varied = [pl.col(key) for key in _SETTING[1:] if mixed[key].n_unique() > 1]
        group = pl.concat_str(pl.col("target").str.strip_prefix("UD_"), *varied, separator=", ")
        numbers = (
            pl.col(pl.Float64).mean(),
            pl.col(self._present("target_words", "auxiliary_words", "language", "size", "effort", "encoder")).first(),
        )
        keys = [group.alias("group"), "target", "auxiliary", "kind"]
        return mixed.group_by(keys, maintain_order=True).agg(*numbers)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        return self.means.filter(pl.col("kind") == "single")

    @cached_property
    def correlations(self) -> pl.DataFrame:
        return correlations(self.pairs, self.distances, self.gains)

    @property
    def overall_correlations(self) -> pl.DataFrame:
        """Pooled where there are several groups, the strongest first."""
        table = self.correlations
        table = table.filter(pl.col("group") == POOLED) if table["group"].n_unique() > 1 else table
        return table.sort(pl.col("r").mean().over("method", "metric"), maintain_order=True)

    def picks_by(self, gain: str, pairs: pl.DataFrame, rankers: list[str]) -> pl.DataFrame:
        merged = self.means.filter(pl.col("kind") == EVERYTHING).select("group", gain).drop_nulls()
        return picks(pairs, rankers, gain, dict(merged.iter_rows()))

    @cached_property
    def picks(self) -> pl.DataFrame:
        return self.picks_by(self.gains[0], self.pairs, self.distances) if self.gains else pl.DataFrame()

    @cached_property
    def proposals(self) -> pl.DataFrame:
        """For each group, the gain in LAS of the proposed set beside its forecast and the mean of the random sets."""
        if "gain_LAS" not in self.gains or not self._present("predicted_gain"):
            return pl.DataFrame()
        by_chance = self.means.filter(kind=RANDOM_SET).group_by("group").agg(random_gain=pl.col("gain_LAS").mean())
        proposed = self.means.filter(kind=PROPOSED).select(
            "group", "size", pl.col("auxiliary").str.count_matches("+", literal=True).add(1).alias("auxiliaries"),
            *self._present(*FORECAST), gain="gain_LAS",
        )  # fmt: skip
        table = proposed.join(by_chance, on="group", how="left", maintain_order="left")
        return table.with_columns(over_random=pl.col("gain") - pl.col("random_gain"))

    @cached_property
    def margins(self) -> pl.DataFrame:
        """The means of those at each size. The interval is Student's, over the groups, and is of `over_random`."""
        rows = []
        for table in self.proposals.partition_by("size") if self.proposals.height else []:
            margins = table["over_random"].drop_nulls().to_numpy()
            row = {"size": table["size"][0], "groups": table.height}
            row |= table.select(pl.col("predicted_gain", "gain", "random_gain", "over_random").mean()).row(
                0, named=True
            )
            if len(margins) > 1:
                half = student.ppf(0.975, len(margins) - 1) * margins.std(ddof=1) / np.sqrt(len(margins))
                row |= {"low": margins.mean() - half, "high": margins.mean() + half}
            rows.append(row | {"covered": covered(table, "gain")})
        return pl.DataFrame(rows)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """Each mix's mean over its seeds and folds, with the standard deviation among them."""
        metrics = [m for m in self._present("UPOS", "LAS", "MLAS") if self.results[m].max()] + self.gains
        columns = [value for m in metrics for value in (pl.col(m).mean(), pl.col(m).std().alias(f"{m}_sd"))]
        keys = [key for key in _SETTING if key == "target" or len(set(self.results[key].drop_nulls()) - {""}) > 1]
        return self.results.group_by(*keys, *self._budgets, "auxiliary", maintain_order=True).agg(
            pl.len().alias("runs"), *columns
        )

    @cached_property
    def seed_noise(self) -> pl.DataFrame:
        """For each target, the pooled standard deviation between runs that differ only in their seed."""
        metrics = self._present("UPOS", "LAS", "MLAS", *self.gains)
        cells = self.results.group_by(*_SETTING, *self._budgets, "auxiliary", "fold", maintain_order=True).agg(
            pl.col(metrics).var(), pl.len()
        )
        repeated = cells.filter(pl.col("len") > 1).group_by("target", "size", maintain_order=True)
        return repeated.agg(pl.col("len").max().alias("seeds"), pl.col(metrics).mean().sqrt().name.suffix("_sd"))

    @cached_property
    def by_length(self) -> pl.DataFrame:
        """The mean gain in LAS of single auxiliaries, by the length of the test sentence."""
        columns = {LENGTH_COLUMNS[c]: pl.col(c).mean() for c in self._present(*LENGTH_COLUMNS)}
        return (
            self.pairs.group_by("group", maintain_order=True).agg(**columns)
            if columns and "gain_LAS" in self.gains
            else pl.DataFrame()
        )

    @cached_property
    def curves(self) -> pl.DataFrame:
        """Learning curves, for targets that were run at several sizes or with no trees."""
        scores = [metric for metric in self._present("LAS", "UPOS") if self.results[metric].max()]
        if "target_sentences" not in self.results or not scores:
            return pl.DataFrame()
        score = scores[0]
        line = pl.concat_str(
            "auxiliary",
            *(
                pl.col(key).replace("", None)
                for key in _SETTING[3:]
                if self.means.height and self.results[key].n_unique() > 2
            ),
            separator=", ",
            ignore_nulls=True,
        )
        points = self.results.filter(pl.col("size").n_unique().over("target") > 1).group_by(
            "target", "parser", line, "kind", "size", maintain_order=True
        )
        return points.agg(
            sentences=pl.col("target_sentences").mean(),
            metric=pl.lit(score),
            score=pl.col(score).mean(),
            sd=pl.col(score).std(),
        )

    @cached_property
    def worth(self) -> pl.DataFrame:
        """How many more annotated sentences the target alone would need for each score on a curve.

        Read off the target's own curve, which is taken as straight in the logarithm of the size between
        its points. A score outside that curve has no answer.
        """
        rows = []
        for curve in self.curves.partition_by("target", "parser") if self.curves.height else []:
            alone = curve.filter(pl.col("kind") == "baseline").sort("sentences")
            if alone.height < 2:
                continue
            others = curve.filter(pl.col("kind") != "baseline")
            rising, sizes = np.maximum.accumulate(alone["score"].to_numpy()), np.log(alone["sentences"].to_numpy())
            needed = np.exp(np.interp(others["score"].to_numpy(), rising, sizes, left=np.nan, right=np.nan))
            worth = (pl.Series(needed) - pl.col("sentences")).fill_nan(None).round().cast(pl.Int64)
            rows.append(
                others.select("target", "auxiliary", pl.col("sentences").cast(pl.Int64), "score", worth_sentences=worth)
            )
        return pl.concat(rows) if rows else pl.DataFrame()
