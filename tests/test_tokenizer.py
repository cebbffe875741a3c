import random
import re
import unicodedata
from pathlib import Path

import conllu
import pytest
import regex
from helpers import is_valid, sample, saved, sentence
from hypothesis import given
from hypothesis import strategies as st

import typocombine as tc
from typocombine.parsing.tokenizer import streaming
from typocombine.parsing.tokenizer.options import TextOptions
from typocombine.parsing.tokenizer.tokenizer import Tokenizer
from typocombine.ud.reader import from_text
from typocombine.ud.tokens import texts, tokens
from typocombine.ud.treebank import concat, to_text


def forms(sentences):
    return [[token["form"] for token in words] for words in sentences]


def flat(words):
    return sentence(*(f"{word}/X/{min(n, 1)}/{'dep' if n else 'root'}" for n, word in enumerate(words)))


def cut(tokenizer, text, **options):
    return concat([block.treebank for block in tokenizer.sentences([text], "text", TextOptions(**options))])


def cut_tokens(tokenizer, text):
    return tokens(cut(tokenizer, text))["form"].to_list()


def attributes(misc):
    return dict(pair.split("=", 1) for pair in misc.split("|") if pair != "_")


def rebuilt(treebank):
    """By UD's definition of the spacing attributes."""

    def unescaped(value):
        return re.sub(
            r"\\(.)", lambda m: {"s": " ", "t": "\t", "r": "\r", "n": "\n", "p": "|", "\\": "\\"}[m[1]], value
        )

    text = ""
    for form, misc in tokens(treebank)["form", "misc"].rows():
        found = {key: unescaped(value) for key, value in attributes(misc).items()}
        after = found.get("SpacesAfter", "" if "SpaceAfter" in found else " ")
        text += found.get("SpacesBefore", "") + found.get("SpacesInToken", form) + after
    return text


@pytest.fixture(scope="module")
def italian():
    return Tokenizer.train(tc.read(sample("Italian")))


@pytest.fixture(scope="module")
def chinese():
    rng, words = (
        random.Random(0),
        ["我们", "今天", "下午", "一起", "去", "图书馆", "看书", "然后", "再", "公园", "散步"],
    )
    return Tokenizer.train(from_text("".join(flat([*rng.choices(words, k=9), "。"]) for _ in range(150))))


def test_raw_text_becomes_tokenlists_with_multiword_tokens(model):
    found = tc.load(model)("L’uomo legge il libro nella casa. Il cane dorme.")
    assert isinstance(found[0], conllu.TokenList)
    assert forms(found) == [
        ["L’", "uomo", "legge", "il", "libro", "nella", "in", "la", "casa", "."],
        ["Il", "cane", "dorme", "."],
    ]
    assert found[0][2]["lemma"] == "leggere" and found[0].to_tree().token["form"] == "legge"


@pytest.mark.parametrize(
    "whole",
    [
        *("https://www.example.org/a-b/page.html?id=7&x=2", "www.example.org/a_(b)", "example.com"),
        *("help-desk.two@example.org", "3.14", "1,250.50", "10:30", "3/4", "١٢٫٥"),
        *("👩🏽‍🔬", "🇲🇹", "👍🏽", "1️⃣"),
    ],
)
def test_links_numbers_and_emoji_stay_whole(italian, whole):
    assert cut_tokens(italian, f"Vedi {whole} e ({whole}), {whole}.") == [
        "Vedi",
        whole,
        "e",
        "(",
        whole,
        ")",
        ",",
        whole,
        ".",
    ]


def test_what_only_looks_like_one_thing_is_cut(italian, chinese):
    assert cut_tokens(italian, "Dorme.Io 🇲🇹🇮🇹 Posta:a@example.org") == [
        "Dorme",
        ".",
        "Io",
        "🇲🇹",
        "🇮🇹",
        "Posta",
        ":",
        "a@example.org",
    ]
    assert cut_tokens(chinese, "我们去https://example.org/a看书。") == [
        "我们",
        "去",
        "https://example.org/a",
        "看书",
        "。",
    ]


def test_a_treebank_that_cuts_times_has_them_cut():
    def timed(hour):
        return flat(["At", str(hour), ":", "30", "."]).join([f"# text = At {hour}:30.\n", ""])

    tokenizer = Tokenizer.train(from_text("".join(map(timed, range(20)))))
    assert cut_tokens(tokenizer, "At 22:15 3.14") == ["At", "22", ":", "15", "3.14"]


def test_a_treebank_without_spacing_still_cuts_punctuation_off():
    nouns = ["goat", "sea-kettle", "rope", "sea-lamp"]
    corpus = "".join(flat(["The", one, "finds", "Mr.", other, "."]) for one in nouns for other in nouns)
    found = cut(Tokenizer.train(from_text(corpus * 2)), "The crow lifts a drum. The goat wants a rope, a (sea-drum).")
    assert forms(found) == [
        ["The", "crow", "lifts", "a", "drum", "."],
        ["The", "goat", "wants", "a", "rope", ",", "a", "(", "sea-drum", ")", "."],
    ]


def test_multiword_tokens_split_on_unseen_hosts(real):
    english = Tokenizer.train(tc.read(real("English-EWT", "dev")))
    words = cut(english, "The glassblower's kettle isn't here. We've seen the Heron’s nests.").words["form"]
    assert " ".join(words) == "The glassblower 's kettle is n't here . We 've seen the Heron ’s nests ."
    italian = Tokenizer.train(tc.read(real("Italian-ISDT", "dev")))
    words = cut(italian, "Voleva dipingerlo e pettinarsi sul cavallo.").words["form"]
    assert " ".join(words) == "Voleva dipinger lo e pettinar si su il cavallo ."


def test_titles_and_blank_lines_end_sentences_and_wrapped_lines_do_not(italian):
    wrapped = (
        "Il cavallo vede il cane bianco nel giardino e il medico vede\n"
        "Maria e la ragazza piccola legge il libro\ne il cane dorme."
    )
    found = cut(italian, f"Il libro nuovo\nIl cane dorme\n\n{wrapped}")
    assert found.metadata("text").to_list() == ["Il libro nuovo", "Il cane dorme", wrapped.replace("\n", " ")]
    assert ["# newpar" in comments for comments in found.sentences["comments"]] == [True, False, True]


def test_a_script_without_spaces_may_be_wrapped_within_a_word(chinese):
    text = "公园\n我们今天下午一起去看书然后再去图\n书馆看书然后我们一起去公园散步。\n"
    found = cut(chinese, text)
    assert found.lengths[0] == 1 and len(found) == 2 and "图书馆" in found.words["form"] and rebuilt(found) == text


def test_a_quotation_mark_between_spaces_goes_with_the_sentence_that_it_opens_or_closes():
    def paragraphs_of(count, seed):
        rng = random.Random(seed)
        for _ in range(count):
            said = [[rng.choice(["Ana", "Bo"]), *rng.choices(["ate", "ran", "sat"], k=3), "."] for _ in range(2)]
            yield from ([['"', *said[0]], [*said[1], '"']] if rng.random() < 0.5 else said)

    tokenizer = Tokenizer.train(from_text("".join(map(flat, paragraphs_of(300, 1)))))
    unseen = list(paragraphs_of(40, 2))
    assert forms(cut(tokenizer, " ".join(word for words in unseen for word in words))) == unseen


def test_lines_and_given_words_are_kept(model, cli):
    lines = saved("a.txt", "il cane vede\r\nil libro nella casa\n\nDorme. Il cane legge.")
    assert forms(conllu.parse(cli("parse", model, lines, "--sentence-per-line").out)) == [
        ["il", "cane", "vede"],
        ["il", "libro", "nella", "in", "la", "casa"],
        ["Dorme", ".", "Il", "cane", "legge", "."],
    ]
    words = saved("b.txt", "L'uomo  nella casa. Dorme\tqui .\n10\u00a0000 libri\n")
    expected = [["L'uomo", "nella", "casa.", "Dorme", "qui", "."], ["10\u00a0000", "libri"]]
    assert forms(conllu.parse(cli("parse", model, words, "--pretokenized").out)) == expected
    assert forms(tc.load(model)(expected)) == expected
    assert "raw text" in cli("parse", model, sample("Irish"), "--pretokenized", status=2).err


def test_many_texts_parse_as_each_does_alone(model):
    loaded, many = tc.load(model), ["  Il cane dorme. L'uomo legge.\n", "", "il libro nella casa", " \n", "\nDorme."]

    def described(sentences):
        return [(words.serialize(), [(word.start_char, word.end_char) for word in words]) for words in sentences]

    assert list(map(described, loaded(many))) == [described(loaded(text)) for text in many]
    assert loaded([]) == [] and loaded([""]) == [[]]
    for wrong in ([["a\tb"]], [["a", ""]], [[]]):
        with pytest.raises(tc.InputError, match="sentence 1"):
            loaded(wrong)


def test_tokens_know_where_they_stand(model, cli):
    text = "  Il caffe\u0300 nella casa.\r\nDorme."
    spans = [text[word.start_char : word.end_char] for words in tc.load(model)(text) for word in words]
    assert spans == ["Il", "caffe\u0300", "nella", "nella", "nella", "casa", ".", "Dorme", "."]
    assert "TokenRange" not in cli("parse", model, saved("a.txt", text)).out
    assert "\tcaffè\t" in (out := cli("parse", model, "a.txt", "--token-ranges").out) and "TokenRange=5:11\n" in out


PIECES = [
    "cane",
    "nella",
    "L'",
    "Il",
    ".",
    "|",
    "\\",
    "e\u0300",
    "中",
    "🇲🇹",
    "3.5",
    " ",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "a\u00a0b",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from([{}, {"pretokenized": True}]))
def test_any_text_can_be_rebuilt_and_its_offsets_are_right(italian, pieces, options):
    text = "".join([*pieces, "fine"])
    found = cut(italian, text, token_ranges=True, **options)
    assert rebuilt(found) == unicodedata.normalize("NFC", text)
    boundaries = {match.start() for match in regex.finditer(r"\X", text)}
    for form, misc in tokens(found)["form", "misc"].rows():
        start, end = map(int, attributes(misc)["TokenRange"].split(":"))
        assert start in boundaries and re.sub("[\r\n]", "", unicodedata.normalize("NFC", text[start:end])) == form


def test_blocks_and_the_way_a_file_was_saved_change_no_tree(model, monkeypatch):
    text = " Titolo\n\n" + "  ".join(texts(tc.read(sample("Italian")))) + "\tFine\u00a0qui.\u3000\u3000Poi\u2028no.\n"
    whole = tc.parse(model, saved("a.txt", text), token_ranges=True)
    monkeypatch.setattr(streaming, "_CHUNK_CHARACTERS", 700)
    assert to_text(tc.parse(model, "a.txt", token_ranges=True)) == to_text(whole)
    tc.parse(model, saved("windows.txt", "\ufeff" + text.replace("\n", "\r\n")), output="out.conllu")
    assert tc.read("out.conllu").words.drop("misc", "line").equals(whole.words.drop("misc", "line"))
    assert is_valid("out.conllu") and r"SpacesAfter=\r\n\r\n" in Path("out.conllu").read_text(encoding="utf-8")


def test_raw_text_that_cannot_be_read(model, cli):
    assert "UTF-8" in cli("parse", model, saved("a.txt", "città".encode("latin-1")), status=2).err
    assert "no sentences" in cli("parse", model, saved("a.txt", " \n\n"), status=2).err
    assert "one of the inputs" in cli("parse", model, "a.txt", "-o", "a.txt", status=2).err


def test_conllu_under_the_name_of_a_text_is_not_parsed_as_prose(model, cli):
    done = cli("parse", model, saved("a.txt", "# sent_id = 1\n" + flat(["Il", "cane"])))
    assert "--conllu" in done.err and forms(conllu.parse(done.out)) == [["Il", "cane"]]
    assert forms(conllu.parse(cli("parse", model, "a.txt", "--raw").out))[0][0] == "#"
    numbered = cli("parse", model, saved("b.txt", "1\tIl cane dorme.\n"))
    assert forms(conllu.parse(numbered.out)) == [["1", "Il", "cane", "dorme", "."]]


def test_a_sentence_in_capitals_is_parsed_as_it_would_be_in_lower_case(model):
    loaded, text = tc.load(model), "Il medico vede i cavalli e legge il libro."
    plain, shouted = (loaded(each)[0] for each in (text, text.upper()))
    assert forms([shouted]) == [[form.upper() for form in forms([plain])[0]]]
    for column in ("lemma", "upos", "head", "deprel"):
        assert [word[column] for word in shouted] == [word[column] for word in plain]
