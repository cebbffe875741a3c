"""The manual's examples, run page by page. Downloads are stood in for by the sample, and trainings are cut short.

`sh` and `python` blocks run. A block whose first line is `# NAME.toml` is saved. `console` blocks, which
install things or need a cluster, are left alone.
"""

import re
import shlex
from pathlib import Path

import pytest
from helpers import sample, saved

import typocombine as tc
from typocombine.cli.app import app
from typocombine.ud.sources import Source
from typocombine.ud.tokens import texts

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(sh|python|toml)\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.fixture
def readers_folder(monkeypatch):
    def stand_in(library, source, *splits):
        if source.local:
            return source
        return Source(
            source.metadata, {s: (sample("Maltese", s) if len(splits) > 1 else sample("Italian"),) for s in splits}
        )

    monkeypatch.setattr(tc.Library, "fetch", stand_in)
    monkeypatch.setattr("typocombine.parsing.compact.settings._TUNED_WORDS", 0.01)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)
    mine = tc.read(sample("Irish"))
    tc.write(mine, "mine.conllu")
    tc.write(mine.without("head", "deprel"), "tagged.conllu")
    tc.write(mine.with_columns(xpos=mine.words["upos"].str.to_lowercase()).without("upos"), "own-tags.conllu")
    saved("tags.tsv", "".join(f"{tag.lower()}\t{tag}\n" for tag in set(mine.words["upos"])))
    saved("lexicon.tsv", "an\tDET\n")
    saved("story.txt", "\n".join(texts(mine)))
    saved("scores.csv", "target,auxiliary,LAS\nmt,,76\nmt,it,78\nmt,es,77.5\nmt,fi,76.2\nmt,ko,76.1\n")
    for source in ("english", "spanish"):
        tc.write(mine, f"{source}.conllu")
        saved(f"{source}.align", "".join(" ".join(f"{n}-{n}" for n in range(size)) + "\n" for size in mine.lengths))
    saved("translation.txt", "\n".join(mine.by_sentence(mine.words["form"]).list.join(" ")))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder, cli):
    names = {}
    for language, code in examples(page):
        if language == "toml":
            saved(code.partition("\n")[0].removeprefix("# "), code)
        elif language == "python":
            exec(code, names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "typocombine"
                done = cli(*arguments)
                if "-o" in arguments:
                    made = Path(arguments[arguments.index("-o") + 1])
                    assert any(path.is_file() and path.stat().st_size for path in (made, *made.glob("*"))), line
                else:
                    assert done.out.strip(), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_and_verb_is_in_the_manual():
    commands, verbs = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("commands.md", "python.md"))
    assert [command.name for command in app.registered_commands if f"`{command.name}" not in commands] == []
    assert [name for name in tc.__all__ if f"`{name}" not in verbs or not getattr(tc, name)] == []
