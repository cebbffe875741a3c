"""Word-order features, head-direction entropy and dependency length, with intervals. docs/word-order.md defines them.

Every measure is a ratio of two sums over sentences: the cases in one order over all cases, or the lengths of
arcs over their number. A treebank is kept as the moments of those sums, which add up and give the variance.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.ud.inventory import RELATIONS, TAGS
from typocombine.ud.schemes import scheme_of
from typocombine.ud.treebank import Treebank

PAIRS = {
    "SV": ("VS", "subject before verb"),
    "OV": ("VO", "object before verb"),
    "AdpN": ("NAdp", "adposition before noun"),
    "AdjN": ("NAdj", "adjective before noun"),
    "NumN": ("NNum", "numeral before noun"),
    "DemN": ("NDem", "demonstrative before noun"),
    "DetN": ("NDet", "determiner before noun"),
    "GenN": ("NGen", "genitive before noun"),
    "RelN": ("NRel", "relative clause before noun"),
    "AuxV": ("VAux", "auxiliary before verb"),
}
"""Each order of two members, with the name of its opposite and its meaning."""
CLAUSE_ORDERS = ("SOV", "SVO", "VSO", "VOS", "OVS", "OSV")
SHARES = (*PAIRS, *CLAUSE_ORDERS)
ENTROPY, LENGTH = "head_direction_entropy", "dependency_length"
_MEMBERS = {"S": "subject", "O": "object", "V": "verb"}
FEATURES = {
    **{name: meaning for name, (_, meaning) in PAIRS.items()},
    **{order: ", ".join(_MEMBERS[member] for member in order) for order in CLAUSE_ORDERS},
    ENTROPY: "head-direction entropy, in bits",
    LENGTH: "mean dependency length, in words",
}
NOMINALS = {"all": TAGS, "nouns": ["NOUN", "PROPN"], "pronouns": ["PRON"]}
"""The tags that may fill the place of a subject, an object or an adposition's noun."""

BY_NOMINAL = ("SV", "OV", "AdpN", *CLAUSE_ORDERS)
RATIOS = (
    *(f"{name}/{nominals}" for name in BY_NOMINAL for nominals in NOMINALS),
    *("AdjN", "NumN", "DemN", "DetN", "GenN", "RelN", "any clause before noun", "AuxV", LENGTH),
    "words",
    *(f"{relation} before head" for relation in RELATIONS),
)
MOMENTS = 5
_Z = 1.959964  # of a 95% interval


@dataclass(frozen=True, eq=False)
class Cases:
    """The words that are cases of a ratio, and what each adds to its numerator."""

    words: Array
    values: Array


def _cases(treebank: Treebank) -> Iterator[tuple[str, Cases]]:
    tags, heads, rows = treebank.tags, treebank.head_rows, np.arange(treebank.size)
    label_of, labels = treebank.relations
    attached = np.flatnonzero(heads >= 0)
    ends = np.bincount(label_of[attached], minlength=len(labels)).cumsum()
    by_label = np.split(attached[np.argsort(label_of[attached], kind="stable")], ends)

    def related(relation: str, subtype: str = "") -> Array:
        """The words that bear a relation, with any subtype that begins so."""
        parts = (label.partition(":") for label in labels)
        chosen = [
            by_label[n] for n, (base, _, rest) in enumerate(parts) if base == relation and rest.startswith(subtype)
        ]
        return np.concatenate([rows[:0], *chosen])

    def is_tagged(words: Array, wanted: Sequence[str]) -> Array:
        return np.asarray(np.array([tag in wanted for tag in TAGS])[tags[words]])

    def arcs(words: Array, dependent: Sequence[str], head: Sequence[str]) -> Array:
        return np.asarray(words[is_tagged(words, dependent) & is_tagged(heads[words], head)])

    def with_feature(words: Array, pattern: str) -> Array:
        return np.asarray(words[treebank.words["feats"].gather(words).str.contains(pattern).to_numpy()])

    def before_head(words: Array) -> Cases:
        return Cases(words, words < heads[words])

    def sole(words: Array) -> Array:
        """For each word its one dependent among `words`; -1 where it has none, or several."""
        found = np.full(treebank.size, -1)
        found[heads[words]] = words
        return np.where(np.bincount(heads[words], minlength=treebank.size) == 1, found, -1)

    nouns, verb, nominal = NOMINALS["nouns"], ["VERB"], ["NOUN", "PROPN", "PRON"]
    subjects, objects = (arcs(related(relation), TAGS, verb) for relation in ("nsubj", "obj"))
    adpositions = arcs(related("case"), ["ADP"], nominal)
    subject_of, object_of = sole(subjects), sole(objects)
    verbs = np.flatnonzero((subject_of >= 0) & (object_of >= 0))
    for nominals, allowed in NOMINALS.items():
        for name, words in (("SV", subjects), ("OV", objects)):
            yield f"{name}/{nominals}", before_head(arcs(words, allowed, TAGS))
        yield f"AdpN/{nominals}", before_head(arcs(adpositions, TAGS, allowed))
        clauses = verbs[is_tagged(subject_of[verbs], allowed) & is_tagged(object_of[verbs], allowed)]
        place = {"S": subject_of[clauses], "O": object_of[clauses], "V": clauses}
        for order in CLAUSE_ORDERS:
            first, second, third = (place[member] for member in order)
            yield f"{order}/{nominals}", Cases(clauses, (first < second) & (second < third))

    yield "AdjN", before_head(arcs(related("amod"), ["ADJ"], nouns))
    yield "NumN", before_head(arcs(related("nummod"), ["NUM"], nouns))
    yield "DemN", before_head(with_feature(arcs(related("det"), TAGS, nouns), r"\bPronType=(\w+,)*Dem"))
    yield "DetN", before_head(arcs(related("det"), ["DET"], nouns))
    yield "GenN", before_head(arcs(related("nmod"), nouns, nouns))
    yield "RelN", before_head(arcs(related("acl", "rel"), TAGS, nouns))
    yield "any clause before noun", before_head(arcs(related("acl"), TAGS, nouns))
    yield "AuxV", before_head(arcs(related("aux"), ["AUX"], verb))

    yield "words", Cases(rows, heads >= 0)
    is_word = tags != TAGS.index("PUNCT")
    is_arc = is_word & (heads >= 0) & is_word[heads]
    position, dependents = np.cumsum(is_word), np.flatnonzero(is_arc)
    yield LENGTH, Cases(dependents, np.abs(position[dependents] - position[heads[dependents]]))
    for relation in RELATIONS:
        words = related(relation)
        yield f"{relation} before head", before_head(words[is_arc[words]])


def count_orders(blocks: Iterable[Treebank]) -> Array:
    """[ratio, 5]: over sentences, the sums of y, n, y², y·n and n², for a sentence's numerator y and its n cases."""
    moments = np.zeros((len(RATIOS), MOMENTS), dtype=np.int64)
    for block in blocks:
        if not block.has("head") or scheme_of(block) in ("SUD", "own"):
            continue
        for name, cases in _cases(block.require_tags().require_trees()):
            sentences = block.sentence_of[cases.words]
            y, n = np.bincount(sentences, cases.values).astype(np.int64), np.bincount(sentences)
            moments[RATIOS.index(name)] += [y.sum(), n.sum(), y @ y, y @ n, n @ n]
    # Where a treebank marks no clause as relative, all of a noun's clauses stand in.
    if not moments[RATIOS.index("RelN")].any():
        moments[RATIOS.index("RelN")] = moments[RATIOS.index("any clause before noun")]
    return moments


def words_of(moments: Array) -> Array:
    """The words in each treebank's UD trees."""
    return moments[:, RATIOS.index("words"), 1]


def _ratio(moments: Array) -> tuple[Array, Array, Array]:
    """The ratio, its variance with sentences as the sampled units (by linearisation), and the number of cases."""
    y, n, yy, yn, nn = np.moveaxis(moments.astype(float), -1, 0)
    ratio = y / n
    return ratio, np.maximum(yy - 2 * ratio * yn + ratio**2 * nn, 0) / n**2, n


def _share(moments: Array) -> Array:
    """Wilson's interval, on the number of independent cases that would give the same variance (Kish)."""
    share, variance, cases = _ratio(moments)
    effective = np.fmin(cases, np.where(variance > 0, share * (1 - share) / variance, np.inf))
    pull = _Z**2 / effective
    centre, reach = (share + pull / 2) / (1 + pull), np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.array([share, np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1), cases])


def _mean(mean: Array, variance: Array, cases: Array, bounds: tuple[float, float]) -> Array:
    reach = _Z * np.sqrt(variance)
    return np.array([mean, np.clip(mean - reach, *bounds), np.clip(mean + reach, *bounds), cases])


def _entropy(moments: Array) -> Array:
    """Of a dependent's side, given its relation: the mean surprisal of the arcs. `moments` is [row, relation, 5]."""
    before, cases = moments[..., 0], moments[..., 1]
    sides = np.stack([before, cases - before])
    surprisal, arcs = np.where(sides > 0, np.log2(cases / sides), 0), cases.sum(axis=1)
    mean, square = ((sides * surprisal**power).sum(axis=(0, 2)) / arcs for power in (1, 2))
    return _mean(mean, np.maximum(square - mean**2, 0) / arcs, arcs, (0, 1))


def order_table(names: Sequence[str], moments: Array, nominals: str) -> pl.DataFrame:
    """One row for each feature of which a treebank has a case. `moments` is [treebank, ratio, 5]."""

    def of(feature: str) -> Array:
        return moments[:, RATIOS.index(f"{feature}/{nominals}" if feature in BY_NOMINAL else feature)]

    with np.errstate(divide="ignore", invalid="ignore"):  # where there are no cases
        measures = [_share(of(feature)) for feature in SHARES]
        measures += [_entropy(moments[:, -len(RELATIONS) :]), _mean(*_ratio(of(LENGTH)), (1, np.inf))]
    share, low, high, cases = np.stack(measures, axis=2).reshape(4, -1)
    keys = {"treebank": [name for name in names for _ in FEATURES], "feature": list(FEATURES) * len(names)}
    table = pl.DataFrame({**keys, "share": share, "low": low, "high": high, "count": cases.astype(np.int64)})
    return table.filter(pl.col("count") > 0)
