"""Patterns in a linguist's words."""

from typocombine.typology.patterns import Pattern
from typocombine.typology.rules import HEAD
from typocombine.ud.inventory import RELATIONS, UPOS

_NOMINAL = {"NOUN": "nominal {}", "PRON": "pronominal {}", "PROPN": "proper-noun {}"}
_CLAUSE = {"VERB": "{}"}
# Each relation's name, and the name for the tags that usually bear it. Any other tag is added in brackets.
_MEMBERS = {
    "nsubj": ("subject", _NOMINAL),
    "obj": ("object", _NOMINAL),
    "iobj": ("indirect object", _NOMINAL),
    "obl": ("oblique", _NOMINAL),
    "nmod": ("modifier", _NOMINAL),
    "appos": ("apposition", _NOMINAL),
    "vocative": ("vocative", _NOMINAL),
    "expl": ("expletive", {"PRON": "{}"}),
    "acl": ("adnominal clause", _CLAUSE),
    "advcl": ("adverbial clause", _CLAUSE),
    "ccomp": ("complement clause", _CLAUSE),
    "xcomp": ("controlled complement", _CLAUSE),
    "csubj": ("subject clause", _CLAUSE),
    "parataxis": ("juxtaposed clause", _CLAUSE),
    "amod": ("attribute", {"ADJ": "adjective", "VERB": "attributive participle"}),
    "advmod": ("adverbial", {"ADV": "adverb", "PART": "adverbial particle"}),
    "aux": ("auxiliary", {"AUX": "{}", "PART": "auxiliary particle"}),
    "cop": ("copula", {"AUX": "{}", "PRON": "pronominal {}"}),
    "case": ("case marker", {"ADP": "adposition", "PART": "case particle"}),
    "mark": ("subordinator", {"SCONJ": "{}", "PART": "subordinating particle", "ADP": "subordinating adposition"}),
    "cc": ("coordinator", {"CCONJ": "{}"}),
    "clf": ("classifier", {"NOUN": "{}"}),
    "det": ("determiner", {"DET": "{}", "PRON": "pronominal {}"}),
    "nummod": ("numeral", {"NUM": "{}"}),
    "conj": ("conjunct", {tag: f"coordinated {name}" for tag, name in UPOS.items()}),
    "compound": ("compound element", {tag: f"compounded {name}" for tag, name in UPOS.items()}),
    "discourse": ("discourse marker", {"INTJ": "interjection", "PART": "discourse particle"}),
    "punct": ("punctuation", {"PUNCT": "{}"}),
}
_SUBTYPES = {"poss": "possessive", "pass": "passive", "relcl": "relative", "tmod": "temporal", "prt": "particle"}
_PHRASES = {
    "VERB": "the clause",
    "AUX": "a clause headed by an auxiliary",
    "NOUN": "the noun phrase",
    "PROPN": "a name's phrase",
    "PRON": "a pronoun's phrase",
    "X": "the phrase of an unclassified word",
}


def _member(symbol: str) -> str:
    tag, _, relation = symbol.partition("-")
    base, _, subtype = relation.partition(":")
    role, usual = _MEMBERS.get(base, (RELATIONS.get(base, base), {}))
    remarks = [UPOS[tag]] * (tag not in usual) + [_SUBTYPES.get(subtype, subtype)] * bool(subtype)
    return usual.get(tag, "{}").format(role) + (f" ({', '.join(remarks)})" if remarks else "")


def in_words(feature: Pattern | str) -> str:
    """`NOUN_precede_ADP-case_VERB-acl` -> `adposition before adnominal clause, in the noun phrase`."""
    if isinstance(feature, str):
        parts = feature.split("_")
        if all(part in UPOS or part == "#" for part in parts):
            return ", then ".join(UPOS.get(part, "sentence edge") for part in parts)
        return feature.removeprefix("S_").removeprefix("F_").replace("_", " ").lower()
    head = UPOS[feature.head]
    if feature.first == HEAD:
        return f"{_member(feature.second)} after {head}"
    first, phrase = _member(feature.first), _PHRASES.get(feature.head, f"the {head} phrase")
    if feature.second == HEAD or feature.kind in ("precedes", "follows"):
        return f"{first} {'after' if feature.kind == 'follows' else 'before'} {head}"
    if feature.kind == "unicity":
        return f"at most one {first} in {phrase}"
    link = {"precede": "before", "require": "always with", "exclude": "never with"}[feature.kind]
    return f"{first} {link} {_member(feature.second)}, in {phrase}"
