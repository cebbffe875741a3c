"""The encoders that `--encoder auto` chooses from, the best first."""

from dataclasses import dataclass

from typocombine.ud.catalogue import Metadata


@dataclass(frozen=True)
class KnownEncoder:
    name: str
    megabytes: int
    licence: str
    languages: frozenset[str]
    """UD's codes of those that it was pretrained on."""
    scarce: frozenset[str] = frozenset()
    """Those of which it saw so little, or so different a stage or script, that only a trial can tell."""

    def knows(self, metadata: Metadata) -> bool:
        return metadata.lcode in self.languages | self.scarce

    def is_licensed(self, wanted: str | None) -> bool:
        return Metadata(self.name, licence=self.licence).is_licensed(wanted)


def _codes(text: str) -> frozenset[str]:
    return frozenset(text.split())


MULTILINGUAL = KnownEncoder(
    "FacebookAI/xlm-roberta-base",
    1100,
    "MIT",
    _codes(
        "af am ar az be bg bn bs ca cs cy da de el en eo es et eu fa fi fr ga gl gu he hi hr hu hy id is it ja ka kk "
        "km kn ko ky la lo lt lv mk ml mn mr ms my ne nl no pa pl pt ro ru si sk sl sq sr sv sw ta te th tl tr uk ur "
        "uz vi zh"
    ),
    _codes("ajp aln as br fo fy gd ha hyw jv kmr lzh mg om or ps qtd sa sd so su ug xh yi yue"),
)
ENCODERS = (
    KnownEncoder("MLRS/BERTu", 500, "CC BY-NC-SA 4.0", _codes("mt")),
    MULTILINGUAL,
    KnownEncoder(
        "google-bert/bert-base-multilingual-cased",
        710,
        "Apache 2.0",
        frozenset(),
        _codes("bar ceb ht lb nds oc scn tt yo"),
    ),
)


def likely_to_help(metadata: Metadata, licence: str | None) -> str | None:
    """One line for users who asked for no encoder, where one that they could use knows their language well."""
    for encoder in ENCODERS:
        if metadata.lcode in encoder.languages and encoder.is_licensed(licence):
            return (
                f"--encoder auto is likely to raise LAS by several points: {encoder.name} was pretrained on "
                f"{metadata.language} ({encoder.megabytes:,} MB, {encoder.licence})"
            )
    return None
