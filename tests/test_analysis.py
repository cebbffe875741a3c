from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import saved
from scipy import stats

import typocombine as tc
from typocombine.experiments.analysis import Analysis
from typocombine.experiments.correlation import correlations
from typocombine.experiments.picks import ndcg, picks
from typocombine.report.tables import to_latex

PUBLISHED = Path(__file__).parents[1] / "runs" / "published"
SCORES = (
    "target,auxiliary,LAS\nmt,,76.5\nmt,it_pud,78.25\nmt,es_pud,78\nmt,fr_pud,77.75\nmt,fi_pud,76.75\nmt,ko_pud,76.5\n"
)


@pytest.fixture
def pairs():
    rng = np.random.default_rng(0)
    distance = rng.random(40)
    gain = np.repeat([0, 10], 20) - distance + rng.normal(0, 0.6, 40)
    return pl.DataFrame(
        {
            "group": np.repeat(["a", "b"], 20),
            "auxiliary": [*"abcdefghijklmnopqrst"] * 2,
            "m/cosine": distance,
            "gain_LAS": gain,
        }
    )


@pytest.mark.parametrize(("coefficient", "oracle"), [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)])
def test_correlations_equal_scipys(pairs, coefficient, oracle):
    row = correlations(pairs, ["m/cosine"], ["gain_LAS"]).filter(group="a", coefficient=coefficient).row(0, named=True)
    x, y = pairs.filter(group="a").drop("group", "auxiliary").to_numpy().T

    def r(a, b):
        return oracle(a, b).statistic

    permuted = stats.permutation_test((x,), lambda a: r(a, y), permutation_type="pairings", n_resamples=2000, rng=0)
    interval = stats.bootstrap((x, y), r, paired=True, method="percentile", n_resamples=1000, rng=0).confidence_interval
    assert (
        row["r"] == pytest.approx(r(x, y))
        and row["p"] == pytest.approx(permuted.pvalue, abs=0.03)
        and row["q"] >= row["p"]
    )
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval), abs=0.08)


def test_pooling_ignores_differences_between_targets(pairs):
    standard = pairs.drop("auxiliary").select(
        ((pl.exclude("group") - pl.exclude("group").mean()) / pl.exclude("group").std()).over("group")
    )
    pooled = correlations(pairs, ["m/cosine"], ["gain_LAS"]).filter(group="pooled", coefficient="pearson")
    assert pooled["r"].item() == pytest.approx(stats.pearsonr(*standard.to_numpy().T).statistic)


def test_ndcg_and_the_points_that_a_first_pick_loses():
    gains, order = np.array([3.0, 2, 1, 0]), np.array([0.2, 0.1, 0.4, 0.3])
    assert ndcg(gains, -gains) == pytest.approx(100)
    assert ndcg(gains, order) == pytest.approx(
        100 * (511 + 1023 / np.log2(3) + 127 / 2) / (1023 + 511 / np.log2(3) + 255 / 2)
    )
    table = picks(pl.DataFrame({"group": "a", "m": order, "gain": gains}), ["m"], "gain", {"a": 2.5})
    assert table["ranker", "lost"].rows() == [("merge everything", 0.5), ("m", 1), ("random", 1.5)]


def test_what_an_auxiliary_is_worth_is_read_off_the_targets_own_curve():
    rows = [
        ("none", "baseline", 10, 40.0),
        ("none", "baseline", 1000, 80.0),
        ("x", "single", 10, 60.0),
        ("x", "single", 1000, 81.0),
    ]
    results = pl.DataFrame(rows, ["auxiliary", "kind", "target_sentences", "LAS"], orient="row")
    results = results.with_columns(
        size=pl.col("target_sentences").cast(pl.String),
        **dict.fromkeys(("target", "parser", "strategy", "budget"), pl.lit("")),
    )
    assert Analysis(results).worth["worth_sentences"].to_list() == [90, None]


@pytest.mark.parametrize(
    "text",
    [
        SCORES,
        "\ufeffMy scores;;\r\n;;\r\n" + SCORES.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;\r\n",
        SCORES.replace(",", "\t").replace("target", " Target ").replace("5\n", "5 %\n"),
        "sep=,\n" + SCORES.replace(",", ", ").replace("78.25", '"78,25"'),
        "auxiliary,target,LAS gain\nit_pud,mt,1.75\nes_pud,mt,+1.5\nfr_pud,mt,1.25\nfi_pud,mt,.25\nko_pud,mt,0\n",
    ],
    ids=["clean", "spreadsheet", "tabs", "spaces", "gains"],
)
def test_a_users_own_scores_are_correlated(text):
    found = tc.correlate(saved("scores.csv", text), output="out").correlations
    distances = tc.distances("mt,it_pud,es_pud,fr_pud,fi_pud,ko_pud", method="marsagram-linear", splits="main").row(0)[
        2:
    ]
    r = found.filter(method="marsagram-linear", metric="cosine", coefficient="pearson")["r"].item()
    assert (
        r == pytest.approx(stats.pearsonr(distances, [1.75, 1.5, 1.25, 0.25, 0]).statistic)
        and Path("out/report.html").exists()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCORES.replace("78.25", "78,25"), "line 3: more cells"),
        (SCORES.replace("78.25", "good"), "line 3: 'good' is not a score"),
        (SCORES.replace("es_pud", "spansh"), "line 4: unknown language"),
        (SCORES.replace("mt,,76.5\n", ""), "no row with an empty auxiliary"),
        (SCORES.replace("mt,,76.5", "mt,,NA"), "no row with an empty auxiliary and a score"),
        (SCORES.replace("target", "t"), "no header row"),
    ],
    ids=range(6),
)
def test_faults_in_a_score_table(cli, text, message):
    assert message in cli("correlate", saved("scores.csv", text), status=2).err


def test_latex_keeps_text_as_text():
    table = to_latex(pl.DataFrame({"name": ["$x$ & 5% \\input{a_b}"]}))
    assert r"\$x\$ \& 5\% \textbackslash{}input\{a\_b\}" in table


def test_each_row_is_compared_with_the_baseline_of_its_own_setting(cli):
    rows = "mt,100,,50\nmt,100,it_pud,55\nmt,1000,,78\nmt,1000,es_pud,79\n"
    for column in ("size", "trained on"):
        assert tc.correlate(saved("s.csv", f"target,{column},auxiliary,LAS\n{rows}")).pairs["gain_LAS"].to_list() == [
            5,
            1,
        ]
    unmarked = saved("s.csv", "target,auxiliary,LAS\n" + rows.replace("1000,", "").replace("100,", ""))
    assert "lines 2 and 4: two baselines" in cli("correlate", unmarked, status=2).err
    orphan = saved("s.csv", "target,size,auxiliary,LAS\n" + rows.replace("mt,1000,,78\n", ""))
    assert "line 4" in cli("correlate", orphan, status=2).err


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.with_columns(note=pl.lit("a/b")).write_csv(),
        lambda table: table.drop("version", "format_version", "fold", "LAS", "size").write_csv(),
        lambda table: "My results\r\n" + table.write_csv(separator=";", decimal_comma=True).replace(";-", ";−"),
    ],
    ids=["column added", "columns deleted", "spreadsheet"],
)
def test_results_that_a_user_has_edited_give_the_same_gains(edit):
    path = PUBLISHED / "reference" / "maltese" / "results.csv"
    columns = ["auxiliary", "gain_LAS", "marsagram-linear/cosine"]
    edited = tc.correlate(saved("edited.csv", edit(pl.read_csv(path))))
    assert edited.pairs[columns].equals(tc.correlate(path).pairs[columns]) and edited.scores.height == 35


def test_the_pooled_test_keeps_its_level_when_targets_share_auxiliaries(monkeypatch):
    """Distance and gain are unrelated here, but an auxiliary is about as far from, and as good for, every target."""
    monkeypatch.setattr("typocombine.experiments.correlation.PERMUTATIONS", 200)
    monkeypatch.setattr("typocombine.experiments.correlation.REPLICATES", 200)
    rng, rejected, covered = np.random.default_rng(1), 0, 0
    for _ in range(100):
        distance, gain = (rng.normal(size=15) + 0.5 * rng.normal(size=(6, 15)) for _ in range(2))
        table = pl.DataFrame(
            {
                "group": np.repeat([*"abcdef"], 15),
                "auxiliary": [f"x{n}" for n in range(15)] * 6,
                "m/cosine": distance.ravel(),
                "gain_LAS": gain.ravel(),
            }
        ).filter(rng.random(90) > 0.1)
        found = correlations(table, ["m/cosine"], ["gain_LAS"]).row(0, named=True)
        rejected, covered = rejected + (found["p"] < 0.05), covered + (found["low"] < 0 < found["high"])
    assert rejected <= 10 and covered >= 85
