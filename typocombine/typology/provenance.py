"""Which treebanks, from which release, stand behind the labels of a figure."""

from collections import defaultdict

from typocombine.typology.atlas import UNVERIFIED
from typocombine.typology.profiler import release_tag
from typocombine.typology.selection import Selection


def _release_name(tag: str) -> str:
    return "files of an unverified release" if tag == UNVERIFIED else f"UD {tag.removeprefix('r')}"


def provenance(selection: Selection) -> str:
    """As in `Data: UD 2.16, but UD 2.6 for Irish-IDT. Treebanks: Irish-IDT, Lithuanian-ALKSNIS+HSE.`"""
    by_release, treebanks, files = defaultdict(list), [], []
    for sources, label, is_own in zip(selection.members, selection.labels, selection.own, strict=True):
        if is_own:
            files.append(f"{label} ({sources[0].path.name})")
            continue
        names = [source.name.removeprefix("UD_") for source in sources]
        for name, source in zip(names, sources, strict=True):
            by_release[release_tag(selection.library, selection.counted_part(source))].append(name)
        if not label.endswith(")"):  # such a label names its treebank itself
            treebanks.append("+".join([names[0], *(name.partition("-")[2] for name in names[1:])]))
    usual, *others = sorted(by_release, key=lambda tag: -len(by_release[tag])) or [""]
    exceptions = "; ".join(f"{_release_name(tag)} for {', '.join(by_release[tag])}" for tag in others)
    parts = {
        "Data": usual and _release_name(usual) + f", but {exceptions}" * bool(others),
        "Treebanks": ", ".join(treebanks),
        "Own files": ", ".join(files),
    }
    return " ".join(f"{heading}: {text}." for heading, text in parts.items() if text)
