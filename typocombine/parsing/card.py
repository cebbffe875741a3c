"""A model's card: what it learned from, what that allows, and how good it is."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from typocombine.combine.corpora import Corpus
from typocombine.evaluation.scores import HEADLINE, Scores
from typocombine.parsing.encoders.table import ENCODERS
from typocombine.parsing.pretrained.index import LICENCE
from typocombine.ud.catalogue import UNKNOWN, Metadata

Card = dict[str, Any]
CARD_FILE = "README.md"
_PERMISSIVE = r"CC0.*|PD|MIT|Apache.*"
_TERMS = {
    r"^CC BY": "Credit the sources.",
    r"\bSA\b": "Share the model, and what is made from it, under the same licence.",
    r"\bNC\b|C-UDA": "No commercial use.",
    r"\bND\b": "A source forbids sharing what is derived from it, so do not share this model.",
}


def implied_licence(licences: Iterable[str]) -> tuple[str, list[str]]:
    """The licence that honours all of these, with its terms in words, taking a model to derive from its data."""
    strict = {licence for licence in licences if not re.fullmatch(_PERMISSIVE, licence)}
    terms = [term for pattern, term in _TERMS.items() if any(re.search(pattern, licence) for licence in strict)]
    commons = {frozenset(re.findall(r"\b(?:NC|SA|ND)\b", licence)) for licence in strict if licence.startswith("CC BY")}
    others = sorted(licence for licence in strict if not licence.startswith("CC BY"))
    clauses = frozenset[str]().union(*commons)
    if {"SA"} in commons and "NC" in clauses:
        terms.append(
            "CC BY-SA forbids the limit that the non-commercial sources set, so ask their authors before sharing."
        )
    if UNKNOWN in others:
        terms.append("The licence of a source is not known, and applies as well.")
    terms += [f"{licence} applies as well." for licence in others if licence != UNKNOWN]
    name = "CC " + "-".join(["BY", *(c for c in ("NC", "SA") if c in clauses)]) + " 4.0" if commons else "CC0 1.0"
    return "other" if others or "ND" in clauses else name, terms or ["No source sets conditions beyond its notice."]


def describe(
    language: Metadata,
    corpora: Sequence[Corpus],
    signature: dict[str, Any],
    scores: dict[str, Any] | None = None,
    earlier: Sequence[Card] = (),
) -> Card:
    """`earlier` are the cards of a model that it continues and of its teacher, whose sources are its own too."""
    sources = [{"name": c.metadata.name, "licence": c.metadata.licence, "words": c.treebank.size} for c in corpora]
    for card in earlier:
        sources += card.get("sources") or [{"name": "An earlier model", "licence": UNKNOWN, "words": None}]
    if (start := signature["start"]) and start["name"] != "model":
        sources.append(
            {"name": f"typocombine's network {start['name']}, pretrained on UD", "licence": LICENCE, "words": None}
        )
    if encoder := (signature["encoder"] or {}).get("name") or signature["settings"].get("encoder"):
        known = next((known.licence for known in ENCODERS if known.name == encoder), UNKNOWN)
        sources.append({"name": encoder, "licence": known, "words": None})
    licence, terms = implied_licence(str(source["licence"]) for source in sources)
    return {
        "language": language.language or None,
        "language_code": language.lcode or None,
        "licence": licence,
        "terms": terms,
        "sources": list({json.dumps(source): source for source in sources}.values()),
        "encoder": encoder,
        "reads": signature["recipe"]["reads"],
        "scores": scores,
    }


def _plain(text: object) -> str:
    """A user's name for a file stays text in Markdown."""
    return re.sub(r"([\\`*_\[\]<>|&#!~$])", r"\\\1", " ".join(str(text).split()))


def as_markdown(card: Card) -> str:
    """With the front matter that Hugging Face reads. JSON's values are valid YAML."""
    front = {
        "language": card["language_code"],
        "license": card["licence"].lower().replace(" ", "-"),
        "library_name": "typocombine",
        "pipeline_tag": "token-classification",
        "tags": ["dependency-parsing", "universal-dependencies"],
    }
    lines = ["---", *(f"{key}: {json.dumps(value)}" for key, value in front.items() if value), "---", ""]
    lines += [f"# A typocombine model for {_plain(card['language'] or 'an unnamed language')}", ""]
    example = (
        'sentences = model("Some text.")'
        if card["reads"] == "words"
        else 'sentences = model(typocombine.read("tagged.conllu"))'
    )
    lines += [
        "```python",
        "import typocombine",
        "",
        'model = typocombine.load("this folder, or a zip of it")',
        example,
        "```",
        "",
    ]
    if card["encoder"]:
        lines += [f"It needs the encoder {_plain(card['encoder'])}, and typocombine's `[encoders]` extra.", ""]
    if scores := card["scores"]:
        figures = ", ".join(f"{metric} {value:.2f}" for metric, value in scores["metrics"].items())
        lines += ["## Scores", "", f"{figures}, on {scores['on']}, from gold words.", ""]
    lines += ["## Licence", "", f"{card['licence']}. {_plain(' '.join(card['terms']))}", ""]
    lines += ["| Source | Licence | Words |", "|---|---|---|"]
    lines += [f"| {_plain(s['name'])} | {_plain(s['licence'])} | {s['words'] or ''} |" for s in card["sources"]]
    return "\n".join(lines) + "\n"


def card_scores(scores: Scores, on: str) -> dict[str, Any]:
    return {"on": on, "metrics": {metric: round(scores[metric], 2) for metric in HEADLINE if scores[metric]}}


def licence_line(card: Card) -> str:
    return f"The model's licence: {card['licence']}. {' '.join(card['terms'])}"
