"""What the tokenizer's classifiers see. A template is a tuple of columns whose values pick one weight together."""

import numpy as np

from typocombine.arrays import Array
from typocombine.parsing.tokenizer.linear import slots
from typocombine.parsing.tokenizer.text import LOWER, MARGIN, SPACE, SYMBOL, UPPER, Text, shifted

_STOPS = [ord(mark) for mark in ".!?…。！？।؟։።"]
_QUOTE, _COMMA, _FULL_STOP, _COLON = map(ord, '",.:')


def boundary_features(text: Text, at: Array) -> Array:
    """For the decision whether a token ends at each of the candidate boundaries `at`."""
    letters, kinds = np.pad(text.letters, MARGIN), np.pad(text.kinds, MARGIN)
    classes = np.where(kinds == SYMBOL, letters, kinds)
    l3, l2, l1, r1, r2, r3 = (classes[at + MARGIN + step] for step in range(-3, 3))
    k2, k1, n1, n2 = (kinds[at + MARGIN + step] for step in range(-2, 2))

    # Chunks lie between spaces, and runs between changes from letters to anything else.
    spaces = np.concatenate([[-1], np.flatnonzero(text.kinds == SPACE), [len(text.string)] * 2])
    after = np.searchsorted(spaces, at)
    chunk_start, chunk_end = spaces[after - 1] + 1, spaces[after + (n1 == SPACE)]
    runs = np.concatenate([[0, 0], text.candidate_boundaries(within_words=False), [len(text.string)] * 3])
    run = np.searchsorted(runs, at)
    run_start, earlier_run = np.maximum(runs[run - 1], chunk_start), np.maximum(runs[run - 2], chunk_start)
    run_end = runs[run + (runs[run] == at)]
    left, right = text.hashed(run_start, at), text.hashed(at, run_end)
    left_two, left_length = text.hashed(earlier_run, at), np.minimum(at - earlier_run, 6)
    windows = [(1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (4, 1), (1, 0), (0, 1), (2, 0), (0, 2), (3, 0), (0, 3)]
    earlier_class = classes[earlier_run + MARGIN]
    templates = [
        (k1, n1), (k2, k1, n1, n2), (l1, r1), (l1, n1), (k1, r1), (l2, l1, r1), (l1, r1, r2),
        (l2, l1, r1, r2), (l3, l2, l1, r1), (l1, r1, r2, r3), (l3, l2, l1, r1, r2, r3),
        (left, r1), (left, r1, r2), (l1, right), (left, right), (left_two, r1), (left_two, right),
        (left_length, l1, r1), (left_length, l2, l1, r1, r2), (left_length, earlier_class, l1, r1),
        (text.hashed(chunk_start, at), r1), (l1, text.hashed(at, chunk_end)),
        *((text.hashed(at - before, at + beyond), n1 == SPACE) for before, beyond in windows),
    ]  # fmt: skip
    return slots(templates)


def token_features(text: Text, starts: Array, ends: Array, lower_case: Array) -> Array:
    """For the decisions whether a sentence ends after each token, and whether the token is several words.

    `lower_case` holds the sorted hashes of the words that training saw begin in lower case.
    """
    word, first, last = text.hashed(starts, ends), text.kinds[starts], text.kinds[ends - 1]
    spaced = shifted(starts, 1) != ends
    usually_lower = np.isin(word, lower_case) & (first == UPPER)
    word_shape = first * 64 + last * 8 + (ends - starts == 1) + usually_lower * np.uint64(2)
    # Its spacing tells an opening quotation mark from a closing one.
    shape = np.where(first == SYMBOL, word + spaced + shifted(spaced, -1) * np.uint64(2), word_shape)
    endings = [text.hashed(np.maximum(ends - n, starts), ends) for n in (1, 2, 3, 4)]
    beginnings = [text.hashed(starts, np.minimum(starts + n, ends)) for n in (1, 2, 3)]
    w_1, w0, w1, w2 = (shifted(word, step) for step in range(-1, 3))
    s_2, s_1, s0, s1, s2 = (shifted(shape, step) for step in range(-2, 3))
    k0, k1, length = first, shifted(first, 1), shifted(np.minimum(ends - starts, 5), -1)
    templates = [
        (spaced,), (s0,), (w0,), (w1,), (w0, w1), (w0, s1), (s0, w1), (s0, s1), (s0, k1), (k0, s1), (k0, w1),
        (w_1, w0), (w_1, s0, k1), (s_1, s0, s1), (s_1, s0), (s0, s1, s2), (s0, w1, s2), (k0, w1, w2),
        (s_2, s_1, s0, k1), (length, s_1, s0), (w0, w2), (w0, w1, s2), (w0, spaced),
        (w0, shifted(endings[0], 1)), (w0, shifted(endings[1], 1)), (w0, shifted(endings[1], -1)),
        *((affix,) for affix in endings[1:] + beginnings),
    ]  # fmt: skip
    return slots(templates)


def _latest(marked: Array) -> Array:
    """For each place, the last marked one up to it, or -1."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), -1))


def _within_quotation(initial: Array, spaced: Array) -> Array:
    """Whether a quotation is open after each token. A mark between spaces does the opposite of the one before."""
    is_quote, spaced_before = initial == _QUOTE, shifted(spaced, -1)
    opens = is_quote & spaced_before & ~spaced
    by_punctuation = np.isin(shifted(initial, 1), (_COMMA, _FULL_STOP)) | (shifted(initial, -1) == _COMMA)
    closes = is_quote & ~opens & ((spaced & ~spaced_before) | by_punctuation)
    known, marks = _latest(opens | closes), np.cumsum(is_quote)
    return np.asarray((marks + np.where(known >= 0, opens[known] - marks[known], 0)) % 2 == 1)


def sentence_features(text: Text, starts: Array, ends: Array, lower_case: Array) -> Array:
    """What looks further than `token_features`: quotations, runs of capitals, and the way since the last stop.

    These have a table of their own, which follows that of `token_features`.
    """
    word, kind, initial = text.hashed(starts, ends), text.kinds[starts], text.letters[starts]
    spaced, is_word, place = shifted(starts, 1) != ends, kind != SYMBOL, np.arange(len(starts))
    is_quote, is_stop, usually_lower = initial == _QUOTE, np.isin(initial, _STOPS), np.isin(word, lower_case)
    in_capitals = (ends - starts > 1) & (text.kinds[np.minimum(starts + 1, ends - 1)] == UPPER)
    case = np.where(is_word, kind * 8 + ((kind == UPPER) * (usually_lower + 2 * in_capitals)).astype(np.uint64), word)

    by_quote = is_quote | shifted(is_quote, 1)
    quoted = by_quote & _within_quotation(initial, spaced)
    since_quote = by_quote * np.digitize(place - _latest(is_quote), [1, 10, 40, 100])
    last_stop = shifted(_latest(is_stop), -1)
    since_stop, had_comma = np.digitize(place - last_stop, [2, 3, 5, 8, 13, 20]), _latest(initial == _COMMA) > last_stop
    since_lower = np.minimum(place - _latest(kind == LOWER), 7)
    since_clause = np.minimum(place - shifted(_latest(is_stop | (initial == _COLON)), -1), 6)

    c_2, c_1, c0, c1, c2 = (shifted(case, step) for step in range(-2, 3))
    w1, k1, length_1 = shifted(word, 1), shifted(kind, 1), shifted(np.minimum(ends - starts, 6), -1)
    templates = [
        (is_quote, shifted(is_quote, 1), quoted, since_quote, shifted(is_stop, -1), is_stop), (c0, c1, quoted),
        (w1, k1, is_word, spaced), (w1, k1, c2, is_word), (c0, c1, spaced), (c1, is_word, spaced),
        (c1, c2, is_word, spaced), (c_2, c_1, c0), (c_1, c0, c1), (c0, c1, c2),
        (since_stop, c0), (since_stop, c0, c1), (since_stop, c1, is_word, had_comma),
        (since_lower, c0, c1), (since_clause, c_1, c0),
        (length_1, c_1, c0, shifted(spaced, -1)), (length_1, c_1, c0, c1), (shifted(usually_lower, -1), c_1, c0, c1),
    ]  # fmt: skip
    return slots(templates, table=1)
