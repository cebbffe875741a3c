import gzip
import lzma
import subprocess
from pathlib import Path

import conllu
import pytest
from helpers import COMMAND, annotated, chain, limited, on_linux, sample, saved, sentence
from hypothesis import given
from hypothesis import strategies as st

import typocombine as tc
from typocombine.ud.lines import read_lines
from typocombine.ud.reader import collect, collect_sample, from_text, stream
from typocombine.ud.treebank import to_text

GOOD = sentence("Il-/DET/2/det", "kelb/NOUN/3/nsubj", "jiġri/VERB/0/root", comments=["sent_id = a"])
SAME = [
    "bom", "crlf", "no-final-newline", "extra-blank-lines", "tabs-on-blank-lines", "no-blank-between", "no-comments",
    "title-comment", "trailing-tab", "upper-case-root", "decomposed-accents", "line-separator-in-form",
    "repeated-sent-id", "conllu-plus",
]  # fmt: skip
REFUSED = {
    "cycle": "line 14: a cycle in sentence s2",
    "two-roots": "line 13: two roots in sentence s2",
    "head-out-of-range": "line 15: head 9 in a sentence of 5 words",
    "nine-columns": "line 14: the line has 9 columns",
    "spaces-for-tabs": "line 3: columns are separated by spaces, not tabs",
    "utf-16": "the file is not UTF-8",
    "latin-3": "the file is not UTF-8",
}
BROKEN_TREES = ("cycle", "two-roots", "head-out-of-range")


def test_every_shared_input_has_an_expectation(shared):
    assert {path.stem for path in (shared / "inputs").glob("*.conllu")} == {"clean", "no-trees", *SAME, *REFUSED}


@pytest.mark.parametrize("name", SAME)
def test_files_as_users_save_them_give_the_clean_result(shared, name):
    clean, messy = (shared / "inputs" / f"{stem}.conllu" for stem in ("clean", name))
    columns = ["form", "upos", "head", "deprel"]
    assert (len(tc.read(messy)), tc.read(messy).size) == (3, 18)
    rows = [(form.replace("\u2028", " "), *rest) for form, *rest in tc.read(messy).words[columns].rows()]
    assert rows == tc.read(clean).words[columns].rows()
    assert tc.features(messy).drop("treebank").equals(tc.features(clean).drop("treebank"))


@pytest.mark.parametrize("name", REFUSED)
def test_every_command_names_the_fault_of_a_bad_file(shared, model, cli, name):
    bad, good = shared / "inputs" / f"{name}.conllu", sample("Italian")
    for arguments in (
        ["features", bad],
        ["recommend", bad, "--sample"],
        ["merge", good, bad, "-o", "out"],
        ["train", bad, "-o", "out"],
        ["run", bad, "--sample", "-o", "out"],
        *[["parse", model, bad, "-o", "out"]] * (name not in BROKEN_TREES),
        ["score", good, bad],
        ["treebanks", "check", bad],
    ):
        message = cli(*arguments, status=2).err
        assert bad.name in message and REFUSED[name] in message
        assert not Path("out").exists()


def test_a_file_without_trees_serves_only_where_none_are_needed(shared, model, cli):
    path = shared / "inputs" / "no-trees.conllu"
    assert "DET_NOUN_VERB" in cli("features", path, "--method", "pos-trigrams").out
    assert cli("parse", model, path).out.count("\troot\t") == 3
    for arguments in (
        ["features", path],
        ["score", path, path],
        ["merge", path, sample("Irish"), "-o", "out"],
        ["run", path, "--sample"],
    ):
        assert "the file has no trees" in cli(*arguments, status=2).err


def test_the_validators_cases_are_written_back_unchanged(shared):
    for path in (shared / "conllu-cases").iterdir():
        if path.stat().st_size:
            tc.write(tc.read(path), "copy")
            assert Path("copy").read_bytes() == path.read_bytes()
        else:
            with pytest.raises(tc.InputError, match="no sentences"):
                tc.read(path)


def test_real_files_are_written_back_unchanged(ud):
    for path in ud.glob("*/*.conllu"):
        assert to_text(tc.read(path)).encode() == path.read_bytes(), path.name


def test_the_conllu_library_reads_the_same_words(real):
    path = real("Czech-PUD", "test")
    theirs = [
        (t["form"], t["upos"], t["head"]) for s in conllu.parse(path.read_text()) for t in s if isinstance(t["id"], int)
    ]
    assert tc.read(path).words["form", "upos", "head"].rows() == theirs


FORMS = st.sampled_from(["#", '"', "a b", "x\u2028y", "\x85z", "_", "ħ", "1-2", "NA", "'"])


@given(
    st.lists(st.lists(FORMS, min_size=1, max_size=4).flatmap(annotated), min_size=1, max_size=4), st.integers(1, 200)
)
def test_round_trip_whatever_the_size_of_a_block(tmp_path_factory, sentences, block_bytes):
    text = "".join(f"# note {n}\t= =\n" * (n % 3) + body for n, body in enumerate(sentences))
    path = saved(tmp_path_factory.getbasetemp() / "round-trip", text)
    assert to_text(collect(stream(path, read_lines(path, block_bytes)))) == text


@given(st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(data):
    lines = (GOOD + "1-2\tab" + "\t_" * 8 + "\n" + sentence("a/X/0/root", "b/X/1/dep")).split("\n")
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(lines) - 1))
        cells = lines[at].split("\t")
        junk = data.draw(st.sampled_from(["", "0", "-1", "9" * 30, "1.1", "2-1", "1-9", "#", "\n", "\t", "_"]))
        cells[data.draw(st.sampled_from([0, 6, 9])) % len(cells)] = junk
        lines[at] = "\t".join(cells)
    try:
        treebank = from_text("\n".join(lines), "f")
    except tc.InputError as error:
        assert str(error).startswith("f")
    else:
        assert to_text(from_text(to_text(treebank))) == to_text(treebank)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace("2\tkelb", "7\tkelb"), "line 3: ID '7' where 2 was expected"),
        (GOOD.replace("\t3\tnsubj", "\tx\tnsubj"), "line 3: HEAD 'x' is not"),
        (GOOD.replace("\t3\tnsubj", "\t2\tnsubj"), "line 3: a cycle in sentence a"),
        (GOOD.replace("kelb\t_", "kelb\t"), "line 3: the LEMMA column is empty"),
        (GOOD.replace("nsubj", "nsubj "), "line 3: DEPREL 'nsubj ' holds a space"),
        (GOOD.replace("\t", ";"), "line 2: columns are separated by semicolons"),
        (GOOD.replace("# sent_id = a", '"# text = a, b"'), "line 1: a spreadsheet has put quotation marks"),
        (GOOD.replace("\n", "\r"), "bare carriage return"),
        (GOOD.replace("3\tjiġri", "3-4\tx" + "\t_" * 8 + "\n3\tjiġri"), "line 4: ID '3-4' does not fit"),
        ("1-2\tx" + "\t_" * 8 + "\n", "line 1: a sentence has no words"),
        ("# only a comment\n", "no sentences"),
    ],
)
def test_faults_are_named_with_their_line(text, message):
    with pytest.raises(tc.InputError, match=message):
        tc.read(saved("bad.conllu", text))


def test_joined_windows_files_and_padded_comments():
    windows = "\ufeff" + GOOD.replace("= a\n", "= a" + "\t" * 9 + "\n").replace("\n", "\r\n")
    assert to_text(tc.read(saved("joined.conllu", windows * 2))) == GOOD * 2


def test_conllu_plus_keeps_its_own_columns_in_misc():
    text = "# global.columns = ID FORM PARSEME:MWE HEAD DEPREL\n1\tgo\t1:VPC\t0\troot\n2\ton\t_\t1\tdep\n"
    assert from_text(text).words["misc"].to_list() == ["PARSEME:MWE=1:VPC", "_"]


def test_compressed_files_and_standard_input():
    for name, packed in (("a.conllu.gz", gzip.compress(GOOD.encode())), ("a.conllu.xz", lzma.compress(GOOD.encode()))):
        assert to_text(tc.read(saved(name, packed))) == GOOD
        with pytest.raises(tc.InputError, match=f"cannot read {name}"):
            tc.read(saved(name, packed[:-12]))
    done = subprocess.run([*COMMAND, "features", "-"], input=GOOD.encode(), capture_output=True)
    assert b"stdin,NOUN_precede_DET-det_*,1," in done.stdout


def test_check_lists_every_problem_and_skip_invalid_counts_them(cli):
    path = saved(
        "f.conllu",
        GOOD.replace("\t3\tnsubj", "\t8\tnsubj")
        + GOOD
        + GOOD.replace("\tdet\t_", "\tdet")
        + GOOD.replace("DET", "ART"),
    )
    listed = cli("treebanks", "check", path, status=2).out
    for expected in (
        "line 3: head 8",
        "line 12: the line has 9 columns",
        "line 17: 'ART' is not a UPOS tag",
        "'a' was used before",
    ):
        assert expected in listed
    saved(path, path.read_text().replace("ART", "DET"))
    for _ in range(2):  # the count is given again, not lost to the cache
        done = cli("features", path, "--skip-invalid")
        assert "skipped 2 invalid sentences" in done.err and "NOUN_precede_DET-det_*,2," in done.out


def test_tokenlists_go_in_and_out():
    text = sample("Italian").read_text().replace("SpaceAfter=No", "Gloss=a=b|SpaceAfter=No")
    sentences = list(from_text(text))
    assert isinstance(sentences[0], conllu.TokenList)
    tc.write(sentences, "copy")
    assert Path("copy").read_text() == text


@on_linux
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: chain(2001), "2,001 words; the limit is 2,000"),
        (lambda: chain(400_000), "limits of 2,000 words"),
        (lambda: sentence("a/X/0/root", *["b/X/1/dep"] * 501), "501 dependents; the limit is 500"),
        (lambda: "x" * 300_000_000, "line 1: the line is longer than the limit"),
        (lambda: "\n" * 300_000_000, "limits of 2,000 words"),
        (lambda: f"#{'x' * 999_000}\n" * 100, "10,000,000 bytes"),
        (lambda: f"#{'x' * 999_000}\n" * 11 + GOOD, "longer than the limit of 10,000,000 bytes"),
    ],
    ids=["sentence", "endless sentence", "dependents", "line", "blank lines", "endless comments", "comments"],
)
def test_input_past_a_limit_is_refused_in_little_time_and_memory(content, message):
    path = saved("big.conllu.gz", gzip.compress(content().encode(), 1))
    done = limited(["features", path], RLIMIT_DATA=1500 * 2**20, RLIMIT_CPU=15)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr("typocombine.ud.limits.UNPACKED_BYTES", 1000)
    with pytest.raises(tc.InputError, match="larger than the limit"):
        tc.read(saved("a.conllu.gz", gzip.compress(GOOD.encode() * 100)))


def test_a_streamed_sample_is_even_and_keeps_the_order():
    blocks = [from_text("".join(sentence(f"{block}-{n:02}/X/0/root") for n in range(100))) for block in range(4)]
    forms = collect_sample(blocks, 200).words["form"]
    assert len(forms) == 200 and forms.is_sorted() and forms.str.head(1).value_counts()["count"].min() > 35


def test_sentences_are_those_that_conllu_reads_and_share_nothing(real):
    path = real("English-PUD", "test")  # with features, enhanced graphs, ranges and empty nodes
    ours, theirs = list(tc.read(path)), conllu.parse(path.read_text(encoding="utf-8"))
    assert ours == theirs and [s.metadata for s in ours] == [s.metadata for s in theirs]
    bundles = [token["feats"] for words in ours for token in words if token["feats"]]
    assert len(set(map(id, bundles))) == len(bundles)
