"""Choosing the treebanks or languages to compare, and resampling their sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from typocombine.arrays import Array, offsets
from typocombine.errors import InputError, UnknownNameError, unknown_name
from typocombine.typology.counting import count
from typocombine.typology.profiler import in_atlas, profile_all
from typocombine.typology.profiles import Profiles, stack
from typocombine.ud.catalogue import Facts, name_key
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank, concat

_PUD = (
    "Arabic Chinese Czech English Finnish French German Hindi Icelandic Indonesian Italian Japanese Korean "
    "Polish Portuguese Russian Spanish Swedish Thai Turkish"
)
_EU_PUD = "Czech English Finnish French German Italian Polish Portuguese Spanish Swedish"
_EU_OTHERS = (
    "Bulgarian-BTB Croatian-SET Danish-DDT Dutch-Alpino Estonian-EDT Greek-GDT Hungarian-Szeged Irish-IDT "
    "Latvian-LVTB Lithuanian-ALKSNIS Maltese-MUDT Romanian-RRT Slovak-SNK Slovenian-SSJ"
)


def _set_of(pud: str, others: str = "") -> list[str]:
    return sorted([f"UD_{language}-PUD" for language in pud.split()] + [f"UD_{name}" for name in others.split()])


NAMED_SETS = {"pud": _set_of(_PUD), "eu": _set_of(_EU_PUD, _EU_OTHERS), "reference": _set_of(_PUD, _EU_OTHERS)}
Name = str | Path


def available(library: Library) -> list[Source]:
    """Every treebank whose profile can be had without a download."""
    return [source for source in library.sources.values() if source.local or in_atlas(source)]


def _expand(library: Library, name: Name, whole_languages: bool, for_profiles: bool) -> tuple[list[Source], bool]:
    """The treebanks that a name stands for, and whether it named them one by one."""
    key, offered = name_key(str(name)), available(library) if for_profiles else list(library.sources.values())
    if key == "all":
        return offered, False
    if key in NAMED_SETS:
        return [library.resolve(member) for member in NAMED_SETS[key]], True
    if whole_languages and (kin := [s for s in offered if key in map(name_key, s.facts.language_names)]):
        return kin, True
    kind, _, group = key.rpartition(":")
    levels = [level for level in ("family", "genus") if kind in ("", level)]
    members = [s for s in offered if group and any(name_key(getattr(s.facts, level)) == group for level in levels)]
    try:
        return [library.resolve(name, prefer={s.name for s in offered} if for_profiles else ())], True
    except UnknownNameError:
        if members:
            return members, False
        names = {n for s in library.sources.values() for n in (s.name, s.name[3:], s.facts.language)}
        groups = {group for s in offered for group in (s.facts.family, s.facts.genus)}
        raise unknown_name("language or treebank", str(name), sorted({*names, *groups, *NAMED_SETS} - {""})) from None


def expand(
    library: Library, names: Sequence[Name | Source], *, whole_languages: bool = False, for_profiles: bool = True
) -> tuple[list[Source], Array]:
    """The treebanks of names, paths, families, genera and named sets, and which were asked for by name."""
    found: dict[object, tuple[Source, bool]] = {}
    for name in names or ["all"]:
        if isinstance(name, Source):
            sources, named = [name], True
        else:
            sources, named = _expand(library, name, whole_languages, for_profiles)
        for source in sources:
            key = source.identity
            found[key] = (source, named or (key in found and found[key][1]))
    sources = [source for source, _ in found.values()]
    taken = [source.name for source in sources]
    for row, source in enumerate(sources):
        if taken.count(source.name) > 1 and source is not library.sources.get(source.name):
            path = source.files[source.main_split][0]
            sources[row] = replace(source, facts=replace(source.facts, name=str(path)))
    return sources, np.array([named for _, named in found.values()])


@dataclass(frozen=True, eq=False)
class Subjects:
    facts: Sequence[Facts]
    profiles: Profiles


@dataclass(frozen=True, eq=False)
class Selection:
    """Treebanks side by side, each on its own or pooled with the others of its language."""

    library: Library
    sources: Sequence[Source]
    by_language: bool = False
    sentences: int | None = None
    """Compare equal samples of this many sentences."""
    seed: int = 1
    known: Profiles | None = None
    """The sources' profiles, where the caller already has them."""
    texts: Mapping[int, Treebank] = field(default_factory=dict)
    """The sentences of any row that is not to be read from its files."""

    def __post_init__(self) -> None:
        if self.sentences is not None and self.sentences < 1:
            raise InputError("--sentences must be at least 1")

    @cached_property
    def row_names(self) -> list[str]:
        """The row that each source counts towards. A user's own file always keeps its own."""
        return [
            source.facts.language if self.by_language and source.name.startswith("UD_") else source.name
            for source in self.sources
        ]

    @cached_property
    def facts(self) -> list[Facts]:
        return list(
            {name: replace(s.facts, name=name) for name, s in zip(self.row_names, self.sources, strict=True)}.values()
        )

    @cached_property
    def labels(self) -> list[str]:
        """What a figure calls each row: its language, with the treebank where that alone is ambiguous."""
        languages = [facts.language for facts in self.facts]
        return [
            facts.name
            if not facts.name.startswith("UD_")
            else facts.language
            if languages.count(facts.language) == 1
            else f"{facts.language} ({facts.name.partition('-')[2]})"
            for facts in self.facts
        ]

    @property
    def has_text_at_hand(self) -> bool:
        return all(self.library.at_hand(source) for source in self.sources)

    @cached_property
    def treebank_profiles(self) -> Profiles:
        return self.known or profile_all(self.library, self.sources, use_atlas=not self.has_text_at_hand)

    @cached_property
    def profiles(self) -> Profiles:
        if self.sentences is not None and self.has_text_at_hand:
            return self._by_sentence.pooled(self._by_sentence.names)
        whole = self.treebank_profiles.pooled(self.row_names)
        return whole if self.sentences is None else thinned(whole, self.sentences, self.seed)

    def text(self, row: int) -> Treebank | None:
        """The sentences behind a row, where they are at hand."""
        if row in self.texts:
            return self.texts[row]
        sources = [s for s, name in zip(self.sources, self.row_names, strict=True) if name == self.facts[row].name]
        if not all(self.library.at_hand(source) for source in sources):
            return None
        treebank = concat([self.library.read(source) for source in sources])
        return treebank if self.sentences is None else treebank.sample(self.seed, sentences=self.sentences)

    @cached_property
    def _by_sentence(self) -> Profiles:
        texts = ((self.text(row), facts.name) for row, facts in enumerate(self.facts))
        return stack([count(text, name, by_sentence=True) for text, name in texts if text]).deduplicated()

    def resamples(self, replicates: int, *, rules_only: bool) -> Iterator[Subjects]:
        """The same rows, each with its sentences drawn anew, with replacement."""
        rng, sentences = np.random.default_rng(self.seed), self._by_sentence
        if rules_only:
            sentences = replace(sentences, tallies=sentences.tally("sizes"))
        rows = {facts.name: row for row, facts in enumerate(self.facts)}
        row_of = np.array([rows[name] for name in sentences.names])
        bounds, every = offsets(np.bincount(row_of)), np.arange(len(row_of))
        starts, sizes = bounds[row_of], np.diff(bounds)[row_of]
        for _ in range(replicates):
            times_drawn = np.bincount(starts + rng.integers(sizes), minlength=len(every))
            yield Subjects(self.facts, sentences.weighted(sparse.csr_array((times_drawn, every, bounds)), rows))


def thinned(profiles: Profiles, sentences: int, seed: int) -> Profiles:
    """Without the text, keep each counted event with the chance that its sentence would have been drawn."""
    rng, share = np.random.default_rng(seed), np.minimum(sentences / profiles.size("sentences"), 1)

    def thin(matrix: sparse.csr_array, exact_columns: int = 0) -> sparse.csr_array:
        chance, kept = np.repeat(share, np.diff(matrix.indptr)), matrix.copy()
        expected = np.round(matrix.data * chance).astype(np.int64)
        kept.data = np.where(matrix.indices < exact_columns, expected, rng.binomial(matrix.data, chance))
        kept.eliminate_zeros()
        return kept

    sizes = profiles.tally("sizes").shape[1]
    return replace(profiles, rule_counts=thin(profiles.rule_counts), tallies=thin(profiles.tallies, sizes))
