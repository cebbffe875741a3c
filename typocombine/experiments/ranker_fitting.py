"""Fitting the learned ranker to the dev gains of studies, with all languages and without each."""

from itertools import combinations, compress, product

import numpy as np
import polars as pl
from scipy.optimize import lsq_linear, nnls
from scipy.stats import t as student

from typocombine.arrays import Array, factorize
from typocombine.combine.evidence import LANG2VEC, TERMS, terms_of
from typocombine.combine.learned import ALL_LANGUAGES, Calibration, Fit, Ranker, Situation, log_size
from typocombine.errors import InputError
from typocombine.experiments.choices import SINGLE

_RIDGE = 0.1
_SHRINKAGES = np.linspace(0, 1, 21)
_LEAST_SIZE_RANGE = 1  # targets must differ by a factor of e before their sizes can teach anything
_FEWEST_MIXES = 10
_MEASURING_NOISE = (
    0.75  # `run`'s interval on a test file of 10,000 words; the studies have too few large targets to tell
)
_DIGITS = 4


def _ridge(gram: Array, moments: Array) -> Array:
    """From X'X with its penalty, and X'y. No weight may be negative: with few targets, a reversed sign is chance."""
    root = np.linalg.cholesky(gram)
    return np.asarray(nnls(root.T, np.linalg.solve(root, moments))[0])


def _weights(singles: pl.DataFrame, names: list[str]) -> dict[str, float]:
    """Ridge regression on the differences among one target's candidates, which is what a ranking is about.

    Terms go by backward elimination, for as long as languages that are left out are predicted no worse without one.
    """
    group, _ = factorize(singles["group"])

    def centred(values: Array) -> Array:
        return np.asarray(values - (np.bincount(group, values) / np.bincount(group))[group])

    design = np.column_stack([centred(column.to_numpy()) for column in terms_of(singles, names)])
    gains, scales = centred(singles["dev_gain_LAS"].to_numpy()), design.std(axis=0) + 1e-9
    design /= scales
    language, languages = factorize(singles["language"])
    is_of = language == np.arange(len(languages))[:, None]
    # [language, term, term] and [language, term]
    grams, moments = np.einsum("lr,ri,rj->lij", is_of, design, design, optimize=True), (is_of * gains) @ design
    gram, moment = grams.sum(axis=0) + _RIDGE * len(gains) * np.eye(len(names)), moments.sum(axis=0)

    def left_out_error(terms: list[int]) -> float:
        """The squared error, but for a constant."""
        own, own_moments = grams[:, terms][:, :, terms], moments[:, terms]
        fitted = np.linalg.solve(gram[np.ix_(terms, terms)] - own, (moment[terms] - own_moments)[..., None])[..., 0]
        return float(np.einsum("li,lij,lj->", fitted, own, fitted) - 2 * (fitted * own_moments).sum())

    kept = list(range(len(names)))
    while kept:
        effects = _ridge(gram[np.ix_(kept, kept)], moment[kept])
        if not (effects > 1e-9).all():
            kept = list(compress(kept, effects > 1e-9))
        elif len(kept) > 1 and left_out_error(
            fewer := min(map(list, combinations(kept, len(kept) - 1)), key=left_out_error)
        ) <= left_out_error(kept):
            kept = fewer
        else:
            return {names[t]: round(float(e / scales[t]), _DIGITS) for t, e in zip(kept, effects, strict=True)}
    return {}


def _calibration(mixes: pl.DataFrame, scores: Array) -> Calibration:
    """Least squares at each of several shrinkages. The interval is Student's, from errors on left-out languages."""
    gains, size = mixes["dev_gain_LAS"].to_numpy(), log_size(mixes["target_words"].to_numpy())
    sizes_differ = np.ptp(size) > _LEAST_SIZE_RANGE
    design = np.column_stack([np.ones(len(gains)), scores, mixes["entropy"], size * sizes_differ])
    # A higher score or more variety never lowers the gain, and a larger target never raises it.
    bounds = [-np.inf, 0, 0, -np.inf], [np.inf, np.inf, np.inf, 0]
    fits = {
        shrinkage: lsq_linear(design * np.exp(-shrinkage * size)[:, None], gains, bounds, method="bvls")
        for shrinkage in (_SHRINKAGES if sizes_differ else [0.0])
    }
    shrinkage, best = min(fits.items(), key=lambda found: found[1].cost)
    # The free coefficients' fit without each language, in closed form (Cook and Weisberg 1982).
    free, errors = (design * np.exp(-shrinkage * size)[:, None])[:, best.active_mask == 0], best.fun.copy()
    hat, (language, _) = free @ np.linalg.pinv(free), factorize(mixes["language"])
    for rows in (language == number for number in np.unique(language)):
        errors[rows] = np.linalg.pinv(np.eye(rows.sum()) - hat[np.ix_(rows, rows)], 1e-6) @ best.fun[rows]

    def variance(error_shrinkage: float) -> float:
        return float(np.mean((errors * np.exp(error_shrinkage * size)) ** 2))

    error_shrinkage = min(fits, key=lambda rate: np.log(variance(rate) + 1e-9) - 2 * rate * size.mean())  # likeliest
    quantile = student.ppf(0.975, max(len(set(language)) - 1, 2))
    half = round(float(quantile * np.sqrt(variance(error_shrinkage))), _DIGITS)
    intercept, slope, variety, drift, *rates = np.round([*best.x, shrinkage, error_shrinkage], _DIGITS).tolist()
    return Calibration(intercept, slope, variety, drift, rates[0], (-half, half), rates[1], _MEASURING_NOISE)


def _fit(mixes: pl.DataFrame, names: list[str]) -> Fit | None:
    """None where no distance tells the better auxiliaries from the worse. Size and genre alone would be no ranking."""
    singles = mixes.filter(kind=SINGLE).filter(pl.len().over("group") > 1)
    weights = _weights(singles, names) if singles.height else {}
    if not any("/" in TERMS[name].column for name in weights):
        return None
    efforts = mixes.partition_by("effort", as_dict=True)
    efforts = {effort: rows for effort, rows in efforts.items() if rows.height >= _FEWEST_MIXES} or efforts
    scored = Fit(weights, {})
    return Fit(
        weights, {str(e): _calibration(rows, scored.scores(terms_of(rows, weights))) for (e,), rows in efforts.items()}
    )


def fit_ranker(mixes: pl.DataFrame) -> Ranker:
    """`mixes` has a row for each single auxiliary or set, with `has_encoder`, `effort` and `entropy`."""
    if mixes["language"].n_unique() < 3:
        raise InputError("fitting a ranker takes results for at least three target languages")
    fits = {}
    for (has_encoder,), rows in mixes.partition_by("has_encoder", as_dict=True).items():
        left_out = {
            name: rows.filter(pl.col("language") != name) for name in [ALL_LANGUAGES, *sorted(set(rows["language"]))]
        }
        for trees, language in product((True, False), repeat=2):
            situation = Situation(trees, language, bool(has_encoder))
            found = {name: fit for name, others in left_out.items() if (fit := _fit(others, situation.terms))}
            if ALL_LANGUAGES in found:
                fits[situation.name] = found
    if not fits:
        raise InputError("in these results, nothing that a ranker can see tells the better auxiliaries from the worse")
    return Ranker(fits)


def left_out_forecasts(ranker: Ranker, mixes: pl.DataFrame, *, has_trees: bool, knows_language: bool) -> pl.DataFrame:
    """The mixes with the score and the forecast of a fit without their language, where there is such a fit."""
    found = []
    for (language, has_encoder, effort), rows in mixes.partition_by(
        "language", "has_encoder", "effort", as_dict=True
    ).items():
        is_known = knows_language and LANG2VEC in rows and rows[LANG2VEC].is_not_null().any()
        fits = ranker.fits.get(Situation(has_trees, is_known, bool(has_encoder)).name, {})
        scores, forecast = np.zeros(rows.height), pl.DataFrame()
        if fit := fits.get(str(language)):
            scores = fit.scores(terms_of(rows, fit.weights))
            entropies, words = rows["entropy"].to_numpy(), rows["target_words"].to_numpy()
            forecast = fit.calibration(str(effort)).forecast(scores, entropies, words)
        found.append(rows.drop("^predicted_.*$").with_columns(*forecast, score=scores))
    return pl.concat(found, how="diagonal")
