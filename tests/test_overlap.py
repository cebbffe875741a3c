"""Twins of held-out sentences, found from the data itself."""

import polars as pl
import pytest
from helpers import sample, sentence

import typocombine as tc
from typocombine.combine.overlap import HeldOut
from typocombine.ud.reader import from_text


def disguised(treebank, ids=None):
    """In another script, from a file of no known family, with these ids or none."""
    comments = pl.Series(
        [[f"# sent_id = {value}"] for value in ids] if ids else [[]] * len(treebank), dtype=pl.List(str)
    )
    renamed = treebank.with_columns(form=pl.col("form").str.reverse() + "ж").with_comments(comments)
    tc.write(renamed, "disguised.conllu")
    return tc.read("disguised.conllu")


def kept_lines(target, auxiliary, every=5):
    """The positions of the auxiliary's sentences that stay, when every fifth of the target's is held out."""
    is_held = pl.int_range(len(target), eager=True).to_numpy() % every == 0
    kept = HeldOut(target.filter(is_held), target.filter(~is_held)).remove_from(auxiliary)
    firsts = set(kept.words["line"].gather(kept.offsets[:-1]))
    return [n for n, line in enumerate(auxiliary.words["line"].gather(auxiliary.offsets[:-1])) if line in firsts]


def test_another_script_is_found_by_its_trees_whatever_the_order_and_the_ids(real):
    target = tc.read(real("Maltese-MUDT", "dev"))
    kept = kept_lines(target, disguised(target.take(range(len(target) - 1, -1, -1))))
    assert all((len(target) - 1 - n) % 5 for n in kept) and len(kept) > 0.7 * len(target)


@pytest.mark.parametrize("ids", [("a{}", "a{}"), ("it-dev-{}", "fi_dev_s{:04}"), None])
def test_translations_are_found_by_ids_along_which_their_lengths_agree(real, ids):
    def numbered(name, pattern):
        return disguised(tc.read(real(name, "test")), pattern and [pattern.format(n) for n in range(1, 1001)])

    target, auxiliary = (
        numbered(name, p) for name, p in zip(("Italian-PUD", "Finnish-PUD"), ids or (0, 0), strict=True)
    )
    kept = kept_lines(target, auxiliary)
    assert all(n % 5 for n in kept) and len(kept) > 790


def test_ids_that_coincide_by_chance_remove_nothing(real):
    target, other = (tc.read(real(name, "dev")).take(range(400)) for name in ("Maltese-MUDT", "Hungarian-Szeged"))
    assert len(kept_lines(disguised(target, range(1, 401)), disguised(other, range(1, 401)))) == 400


def test_a_short_twin_is_found_by_its_id_and_its_tree():
    def version(*forms):
        return from_text(
            "".join(
                sentence(f"{f}/NOUN/2/nsubj", "x/VERB/0/root", comments=[f"sent_id = s{n}"])
                for n, f in enumerate(forms)
            )
        )

    assert kept_lines(version("a", "b", "c"), version("а", "б", "ц")) == [1, 2]


@pytest.mark.parametrize("placeholder", ["_", "?", "TODO", "no translation yet"])
def test_a_placeholder_is_no_translation(placeholder):
    plain = tc.read(sample("Irish"))
    target = plain.with_comments(pl.Series([[f"# text_en = {placeholder}"]] * len(plain)))
    held_out = HeldOut(target.take([0]), target.take(range(1, 60)))
    assert len(held_out.remove_from(target.take(range(1, 60)), is_target=True)) == 59
