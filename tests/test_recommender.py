"""The learned ranker: its fit, the set that it proposes, and what `recommend` shows of both."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import sample, saved
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import typocombine as tc
from typocombine.combine.corpora import Target
from typocombine.combine.evidence import TERMS
from typocombine.combine.learned import ALL_LANGUAGES, Calibration, Fit, Ranker, Situation, ranker_at
from typocombine.combine.proposal import shares_for
from typocombine.experiments.analysis import Analysis, covered
from typocombine.experiments.ranker_fitting import fit_ranker, left_out_forecasts
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.specification import specify
from typocombine.typology.metrics import resampled_distances
from typocombine.typology.vectors import relative
from typocombine.ud.library import SAMPLE
from typocombine.ud.splits import load_splits
from typocombine.ud.tokens import texts

PUBLISHED = Path(__file__).parents[1] / "runs" / "published"
ONE_PASS = ["--sample", "--effort", "quick", "--passes", 1]


def planted(languages=12, seed=0):
    """Gains that follow from spelling, variety and the target's size alone, with noise of 0.3."""
    rng, rows = np.random.default_rng(seed), 40 * languages
    table = pl.DataFrame(
        {
            **{name: rng.random(rows) for name in TERMS},
            "language": np.repeat([f"L{n}" for n in range(languages)], 40),
            "target_words": np.repeat(np.geomspace(800, 50_000, languages).astype(int), 40),
            "entropy": np.tile([0.0] * 30 + [np.log(4)] * 10, languages),
        }
    )
    size = (pl.col("target_words") / 2000).log()
    gain = (-1 + 4 * pl.col("shared spelling") + 0.5 * pl.col("entropy")) * (-0.4 * size).exp()
    return table.with_columns(
        group="language",
        kind=pl.when(entropy=0).then(pl.lit("single")).otherwise(pl.lit("set")),
        has_encoder=False,
        effort=pl.lit("quick"),
        true_gain=gain,
        dev_gain_LAS=gain + rng.normal(0, 0.3, rows),
        gain_LAS=gain + rng.normal(0, 0.3, rows),
    )


def own_ranker(intercept, weights=None, encoder_intercept=None):
    def fit(value):
        calibration = Calibration(value, 1, 0, 0, 0, (-1, 1), 0)
        return {ALL_LANGUAGES: Fit(weights or {"shared spelling": 1.0}, {"standard": calibration})}

    fits = {"text+trees": fit(intercept)} | (
        {"text+trees+encoder": fit(encoder_intercept)} if encoder_intercept else {}
    )
    Ranker(fits).save(Path("own.json"))
    return "own.json"


def test_a_fit_finds_planted_gains_and_its_intervals_cover_them():
    mixes = planted()
    ranker = fit_ranker(mixes)
    fit = ranker.fits[Situation().name][ALL_LANGUAGES]
    assert max(fit.weights, key=fit.weights.get) == "shared spelling"
    assert min(fit.weights.values()) > 0 and len(fit.weights) <= 3
    assert fit.calibration("quick").shrinkage == pytest.approx(0.4, abs=0.1)
    judged = left_out_forecasts(ranker, mixes, has_trees=True, knows_language=False)
    assert (judged["predicted_gain"] - judged["true_gain"]).abs().mean() < 0.12
    noise = np.random.default_rng(1).normal(0, 0.38, judged.height)  # of a measurement
    assert 90 <= covered(judged.with_columns(pl.col("gain_LAS") + noise), "gain_LAS") <= 98


def test_a_language_is_ranked_by_a_fit_that_never_saw_it():
    mixes = planted(4)
    spoiled = mixes.with_columns(dev_gain_LAS=pl.when(language="L0").then(0.0).otherwise("dev_gain_LAS"))
    for language, is_same in (("L0", True), ("L1", False), ("Klingon", False)):
        fits = (fit_ranker(table).fit_for(language, Situation()) for table in (mixes, spoiled))
        assert (next(fits) == next(fits)) == is_same


def test_the_shipped_ranker_is_the_fit_to_the_published_results():
    judged = tc.fit_ranker(sorted(PUBLISHED.glob("low-resource/*/results.csv")), output="ranker.json")
    fitted = ranker_at("ranker.json")
    for situation, fits in ranker_at(None).fits.items():
        assert fitted.fits[situation].keys() == fits.keys()
        ours, shipped = fitted.fits[situation][ALL_LANGUAGES], fits[ALL_LANGUAGES]
        assert ours.weights == pytest.approx(shipped.weights, abs=1e-3)
        assert ours.calibration("standard").errors == pytest.approx(shipped.calibration("standard").errors, abs=1e-3)
    lost = dict(judged.filter(split="test", encoder=False).select("ranker", "lost").iter_rows())
    assert 0 < lost["learned"] < lost["marsagram-linear/cosine"] < lost["random"]


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=8))
def test_shares_are_whole_percents_that_follow_the_scores(scores):
    shares = shares_for(np.sort(scores)[::-1])
    assert shares.sum() == pytest.approx(1) and shares.min() >= 0.02 and (np.diff(shares) <= 0).all()
    assert np.allclose(100 * shares, np.round(100 * shares))


def test_a_close_relative_takes_most_of_the_mix_and_an_isolate_gets_many_alike(real):
    def proposed(treebank, language):
        tc.write(tc.read(real(treebank, "test")).take(range(60)), "mine.conllu")
        others = "nl_alpino,fi_pud,ko_pud,ja_pud,tr_pud,ar_pud,hi_pud,pl_pud"
        return tc.recommend("mine.conllu", language=language, among=others).filter("in_set")

    afrikaans, thai = proposed("Afrikaans-AfriBooms", "af"), proposed("Thai-PUD", "th")
    assert afrikaans["language"][0] == "Dutch" and afrikaans["share_of_mix"][0] > 0.4
    assert thai.height == 8 and thai["share_of_mix"].max() < 0.25
    assert len(shares_for(np.array([9.0, 0, 0, 0]))) == 1


def test_the_printed_set_is_the_mix_that_run_trains(cli):
    ranker = own_ranker(1, {"nearness in head-dependent/root-cosine": 2})
    printed = cli("recommend", "maltese", "--sample", "--ranker", ranker).out
    options = printed.partition("Proposed set: ")[2].splitlines()[0].split()
    assert options[::2] == ["--with", "--shares"] and "Expected gain: +" in printed
    cli("train", "maltese", *options, *ONE_PASS, "-o", "m")
    done = cli("run", "maltese", "--ranker", ranker, *ONE_PASS, "--seeds", 1, "--workers", 1, "--json").json
    ran, trained = done["runs"]["combined"][0]["signature"], tc.load("m").signature
    assert ran["auxiliaries"] == trained["auxiliaries"] and ran["strategy"]["shares"] == trained["strategy"]["shares"]
    assert done["shares"] == ran["strategy"]["shares"] and "The ranker expected +" in " ".join(done["notes"])


def test_none_is_proposed_where_none_should_help(cli):
    assert not tc.recommend("maltese", ranker=own_ranker(-1))["in_set"].any()
    assert "Proposed set: none" in cli("recommend", "maltese", "--ranker", "own.json").out
    small, large = (tc.recommend(name, among="pud") for name in ("UD_Swiss_German-UZH", "UD_Basque-BDT"))
    assert small["in_set"].any() and not large["in_set"].any()
    assert tc.recommend("en_ewt")["target_words"][0] > 200_000  # though the atlas holds a tenth of that


def test_an_encoder_has_a_fit_of_its_own():
    ranker = own_ranker(1, encoder_intercept=5)
    plain, encoded, unknown = (
        tc.recommend(name, ranker=ranker, **options)["set_gain"][0]
        for name, options in (("irish", {}), ("irish", {"encoder": "auto"}), ("wolof", {"encoder": "auto"}))
    )
    assert encoded == pytest.approx(plain + 4) and unknown < 2


@pytest.mark.parametrize("effort", ["quick", "standard"])
def test_shares_set_each_auxiliarys_words_and_the_baseline_mirrors_the_mix(effort):
    library = tc.Library(SAMPLE)
    source, config = library.resolve("maltese"), TrainingConfig(effort=effort)
    target = Target.of(source, load_splits(library, source, for_scoring=True))
    auxiliaries = [tc.read(sample(name)) for name in ("Italian", "Irish")]
    spec, equal = (specify(target, auxiliaries, config, shares=shares) for shares in ([0.75, 0.25], ()))
    drawn = next(spec.mix.stages(np.random.default_rng(0))[0].epochs)
    words = np.bincount(spec.mix.sources[drawn], spec.mix.treebank.lengths[drawn])
    assert words[1] / words[2] == pytest.approx(3, rel=0.15) and spec.settings == equal.settings
    assert words[0] / words.sum() == pytest.approx(1 / 2 if effort == "quick" else 1 / 6, abs=0.02)
    mirrored = specify(target, [], config, as_long_as=spec).self_mixing
    assert (mirrored.ratio, mirrored.final_share) == (spec.mix.strategy.ratio, spec.mix.strategy.final_share)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--with", "irish,italian", "--shares", "1"], "2 here, and not 1"),
        (["--shares", "1"], "0 here"),
        (["--with", "irish,italian", "--shares", "1,0"], "above 0"),
        (["--with", "irish,italian", "--shares", "1,nan"], "above 0"),
        (["--with", "irish,italian", "--shares", "half,half"], "takes numbers"),
        (["--with", "irish,italian", "--shares", "2,1", "--strategy", "concatenate"], "has no shares"),
    ],
)
@pytest.mark.parametrize("command", ["train", "run"])
def test_bad_shares_are_refused(cli, command, options, cause):
    assert cause in cli(command, "maltese", *options, *ONE_PASS, "-o", "m", status=2).err


def test_a_ranker_that_cannot_be_used_is_refused(cli):
    from typocombine.storage import write_document

    write_document(Path("other.json"), 1, {"verdict": "yes"})
    saved("broken.json", "{")
    for name, cause in (("absent.json", "there is no"), ("other.json", "not a ranker"), ("broken.json", "damaged")):
        assert cause in cli("recommend", "maltese", "--ranker", name, status=2).err
    assert (
        "--ranker replaces" in cli("recommend", "mt", "--ranker", own_ranker(1), "--method", "spelling", status=2).err
    )
    assert "needs the target's trees" in cli("recommend", saved("a.txt", "Ciao."), "--ranker", "own.json", status=2).err


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_resampled_distances_are_those_of_poisson_counts(metric):
    from scipy import sparse

    counts, words = np.array([[9, 1, 0, 30], [2, 5, 5, 0], [0, 0, 7, 20]]), np.array([50, 20, 40])
    found = resampled_distances(relative(tuple("abc"), sparse.csr_array(counts), words, str, 1), metric, 3000)
    drawn = np.vstack([counts[0], np.random.default_rng(1).poisson(counts[0], (3000, 4))])
    expected = cdist(drawn / words[0], counts[1:] / words[1:, None], metric)
    assert found[0] == pytest.approx(expected[0])
    assert found.mean(axis=0) == pytest.approx(expected.mean(axis=0), rel=0.03)
    assert found.std(axis=0) == pytest.approx(expected.std(axis=0), rel=0.1)


@pytest.mark.parametrize("method", ["learned", "head-dependent"])
def test_ranks_are_less_stable_for_a_smaller_target(real, cli, method):
    whole, widths = tc.read(real("Hungarian-Szeged", "train")), []
    for sentences in (15, len(whole)):
        tc.write(part := whole.take(range(sentences)), "mine.conllu")
        table = tc.recommend("mine.conllu", method=method, top=30)
        assert table["rank"].is_between(table["rank_low"], table["rank_high"]).all()
        assert table["target_words"][0] == part.size
        widths.append((table["rank_high"] - table["rank_low"]).mean())
    assert widths[0] > 2 * widths[1]
    assert f"({whole.size:,} words)" in cli("recommend", "mine.conllu", "--method", method).out


def test_raw_text_is_ranked_by_its_spelling_and_its_language(real, cli):
    slovak = tc.read(real("Slovak-SNK", "test"))
    text = "\n".join(texts(slovak))
    plain = tc.recommend(saved("clean.txt", text))
    assert plain["language"][0] == "Slovak" and "Czech" in plain["language"][:3]
    assert tc.recommend(saved("windows.txt", "\ufeff" + text.replace("\n", "\r\n"))).equals(plain)
    tc.write(slovak.without("lemma", "upos", "xpos", "feats", "head", "deprel", "deps"), "words.conllu")
    assert tc.recommend("words.conllu")["language"][0] == "Slovak"
    # Its script hides Urdu's nearest relative from spelling.
    saved("urdu.txt", "یہ ایک چھوٹی کتاب ہے۔ وہ لڑکا اسکول جاتا ہے۔")
    among = "hi_pud,ar_pud,en_pud,fi_pud"
    assert tc.recommend("urdu.txt", language="ur", among=among)["language"][0] == "Hindi"
    assert "--language" in cli("recommend", "urdu.txt").err
    assert "has no annotation" in cli("recommend", "urdu.txt", "--method", "head-dependent", status=2).err
    assert "holds no text" in cli("recommend", saved("empty.txt", " \n"), status=2).err


def test_a_study_tries_the_nearest_the_proposed_and_random_sets():
    ranker = own_ranker(1, {"nearness in head-dependent/root-cosine": 12})
    design = f"""targets = "maltese"\nnearest = {{ spelling = 1, head-dependent = 1 }}\nproposed = true
        random_sets = 2\nranker = "{ranker}"\npasses = 1"""
    done = tc.study(saved("sets.toml", design), treebanks=SAMPLE, workers=1)
    results = pl.read_csv(done.folder / "results.csv")
    for method in ("spelling", "head-dependent"):
        nearest = tc.recommend("maltese", method=method, treebanks=SAMPLE)["treebank"][0]
        assert nearest in results.filter(kind="single")["auxiliary"]
    wanted = tc.recommend("maltese", ranker=ranker, treebanks=SAMPLE).filter("in_set")
    proposed, by_chance = results.filter(kind="proposed").row(0, named=True), results.filter(kind="random")
    assert proposed["auxiliary"] == "+".join(wanted["treebank"]) and 0 < wanted.height < 4
    assert {name.count("+") + 1 for name in by_chance["auxiliary"]} == {wanted.height}
    assert proposed["predicted_gain"] == pytest.approx(wanted["set_gain"][0], abs=0.05)
    term = "nearness in head-dependent/root-cosine"
    assert 1 + 12 * proposed[term] == pytest.approx(proposed["predicted_gain"], abs=1e-3)
    margin = proposed["gain_LAS"] - by_chance["gain_LAS"].mean()
    assert tc.correlate(done.folder / "results.csv").margins["over_random"].item() == pytest.approx(margin, abs=1e-3)
    assert "proposed set" in (done.folder / "report.html").read_text(encoding="utf-8")


def test_the_margin_has_students_interval_over_the_targets():
    from scipy import stats

    gains = np.random.default_rng(0).normal([2, 1, 0], 1, (9, 3))
    rows = [
        {"target": f"T{n}", "auxiliary": name, "kind": kind, "gain_LAS": gain}
        for n, row in enumerate(gains)
        for name, kind, gain in zip("abc", ("proposed", "random", "random"), row, strict=True)
    ]
    same = {"size": "100", "parser": "", "strategy": "", "budget": "", "predicted_gain": 2.0}
    table = pl.DataFrame(row | same | {"predicted_low": 1.0, "predicted_high": 3.0} for row in rows)
    found = Analysis(table).margins.row(0, named=True)
    interval = stats.ttest_1samp(gains[:, 0] - gains[:, 1:].mean(axis=1), 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(tuple(interval))
    assert found["covered"] == pytest.approx(100 * (abs(gains[:, 0] - 2) <= 1).mean())


def test_a_file_with_tags_of_its_own_is_not_taken_for_raw_text(cli):
    irish = tc.read(sample("Irish"))
    tc.write(irish.with_columns(xpos=irish.words["upos"].str.to_lowercase()).without("upos"), "own.conllu")
    saved("tags.tsv", "".join(f"{tag.lower()}\t{tag}\n" for tag in set(irish.words["upos"])))
    tc.write(irish, "plain.conllu")
    mapped, plain = (
        cli("recommend", name, "--tag-map", "tags.tsv", "--json").json for name in ("own.conllu", "plain.conllu")
    )
    assert mapped == plain
