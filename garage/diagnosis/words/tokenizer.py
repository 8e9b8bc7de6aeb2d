"""Tokenization, spelling correction, normalization and segmentation into clauses."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import resources
from itertools import chain
from typing import NamedTuple

import snowballstemmer
lazy from rapidfuzz import process
lazy from rapidfuzz.distance import DamerauLevenshtein

from garage import disk_cache
from garage.diagnosis.scan_reports import code_tokens
from garage.diagnosis.words import english
from garage.diagnosis.words.english import AND, BUT, NOT, OR

MIN_TYPO_LENGTH = 4
MIN_LENGTH_FOR_TWO_EDITS = 9
MAX_WORD_LENGTH = 30
# A longer run of tokens is split, because some rules are quadratic in the length of a clause.
MAX_CLAUSE_LENGTH = 40
# The dictionary's count for its rarest words, some of which are also common typos.
RARE_WORD_COUNT = 50
# One synonym may complete another: "eng lite", then "engine light", then "cel".
MAX_SYNONYM_PASSES = 3

PERIOD, COMMA, COLON = ".", ",", ":"
# The stem of a proper noun, which no phrase contains.
PROPER_NOUN = "<name>"
SENTENCE_END = r"(?:[;!?\n|\u2022\u2014]|\.(?!\d)|(?<!\d)\s[-\u2013]+\s)"

_WORD = re.compile(r"[^\W_]+(?:['\u2019`\u00b4][^\W_]+)*")
_APOSTROPHES = str.maketrans("", "", "'\u2019`\u00b4")
_NUMBER = r"\d+(?:[.,]\d+)?"
# One number, a range ("11.3-11.5") or a list ("150/150/30/145").
_NUMBERS = (
    rf"[-+]?{_NUMBER}(?:(?:\s?[-\u2013/]\s?|\ to\ |,\ ?(?=\d\d+\b(?![.%]))){_NUMBER}){{0,11}}"
)
_UNIT = r"""(?:m?v(?:olts?|dc)?|ma|(?<=\d)a|a(?=\ draw|\ *(?:[,.;]|$))|m?amps?|milliamps?|psi|bar
    |kpa|k?ohms?|\u03c9|rpms?|percent|mm|mph|kmh|\u00b0\ ?[cf])\b|%"""
_LEXEME = re.compile(
    rf"""
    (?P<html_entity>&\#?\w{{2,6}};)
    | (?P<code>\b[pbcu](?:[0-3][0-9a-fo]|o\d)[0-9a-f]{{2}}(?:[-/]?[pbcu]?\d\w*)*\b)
    | (?P<numbers>(?<![\w.]){_NUMBERS})(?:\s?(?P<unit>{_UNIT})|\b)
    | (?P<proper_noun>(?<=[a-z]\ )(?-i:[A-Z][a-z]+)\ (?:lane|street|avenue|depot|(?-i:Road))\b)
    | (?P<stop_start>\bstop[-/\ ]start\b)
    | (?P<aspect>(?<!not\ )(?<!n't\ )(?<!hard\ )start(?:s|ed|ing)?
        (?=\ to\ |(?<=this\ started)|(?<=problem\ started)|(?<=all\ started)
            |(?<!start)\ (?!during|morning|nothing)[a-z]{{2,}}ing\b))
    | (?P<word>{_WORD.pattern})
    | (?P<period>{SENTENCE_END})
    | (?P<colon>:)
    | (?P<slash>(?<=[a-z]{{3}})(?<!start)(?<!stop)\ ?/\ ?(?=[a-z]{{3}}))
    | (?P<comma>[,&+()](?!\s*then\b))
    """,
    re.VERBOSE | re.IGNORECASE,
)
# "Starts to shake" is about no engine start, so that verb becomes "began".
_FIXED_STEMS = {
    "aspect": "began",
    "html_entity": COMMA,
    "proper_noun": PROPER_NOUN,
    "period": PERIOD,
    "comma": COMMA,
    "colon": COLON,
    "stop_start": "stopstart",
    "slash": OR,
}


class Quantity(NamedTuple):
    """A number, a range or a list of numbers, with its unit if the text gives one."""

    numbers: tuple[str, ...]
    unit: str


class Token(NamedTuple):
    """A normalized word, with its character offsets and the stop words removed before it."""

    stem: str
    start: int = 0
    end: int = 0
    stop_words: tuple[str, ...] = ()
    quantity: Quantity | None = None
    codes: tuple[str, ...] = ()


@dataclass
class Clause:
    """The tokens between two separators. `separator` is the one before the clause."""

    separator: str
    sentence_index: int
    tokens: list[Token] = field(default_factory=list)

    @property
    def stems(self) -> list[str]:
        return [token.stem for token in self.tokens]


def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case, without apostrophes."""
    return [word.translate(_APOSTROPHES).casefold() for word in _WORD.findall(text)]


@lru_cache(maxsize=20_000)
def stem_word(word: str) -> str:
    """Return the Snowball stem of a lower-case `word`."""
    if word in english.UNSTEMMED or len(word) > MAX_WORD_LENGTH:
        return word
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def stem_text(text: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_stem_chunk, text.split())))


@lru_cache(maxsize=20_000)
def _stem_chunk(chunk: str) -> tuple[str, ...]:
    return tuple(map(stem_word, split_words(chunk)))


def build_stem_set(*words: str) -> frozenset[str]:
    return frozenset(map(stem_word, words))


def is_dictionary_word(word: str) -> bool:
    return f" {word} " in _load_dictionary()


_USELESS = stem_word(english.USELESS)
_STOP_WORDS = build_stem_set(*english.STOP_WORDS) | {COLON}
# A clause of these alone gives the result of the clause before: "tried a jump, no change".
_RESULT_WORDS = build_stem_set(
    *english.SERVICEABLE, english.USELESS, english.BAD, "all", "both", "still", "tested", "nothing"
)


class Normalizer:
    """Reduces text to the stems in which one model's phrases are matched.

    `synonyms` maps word sequences to their replacements. Typos are corrected to the words of
    `texts`, by Damerau-Levenshtein distance.
    """

    def __init__(self, synonyms: Mapping[str, str], texts: Iterable[str]) -> None:
        synonyms = {**english.SYNONYMS, **synonyms}
        self._synonyms = {stem_text(key): stem_text(value) for key, value in synonyms.items()}
        self._synonym_lengths: dict[str, list[int]] = {}
        for length, first in sorted({(len(k), k[0]) for k in self._synonyms if k}, reverse=True):
            self._synonym_lengths.setdefault(first, []).append(length)
        corpus = " ".join([*texts, *synonyms, *synonyms.values(), *english.STOP_WORDS])
        words = sorted(set(split_words(" ".join(set(corpus.split())))))
        self._known_stems = build_stem_set(*words)
        self._words_by_initial: dict[str, list[str]] = {}
        for word in words:
            self._words_by_initial.setdefault(word[0], []).append(word)
        _load_dictionary()

    def normalize_phrase(self, phrase: str) -> tuple[str, ...]:
        """Return the stems of `phrase`, with synonyms replaced and stop words removed."""
        stems = stem_text(phrase)
        if any(self._find_synonym(stems, index) for index in range(len(stems))):
            stems = tuple(token.stem for token in self._replace_synonyms(list(map(Token, stems))))
        return tuple(stem for stem in stems if stem not in _STOP_WORDS)

    def split_clauses(self, text: str) -> list[Clause]:
        """Tokenize `text`, and split it at punctuation and coordinating conjunctions."""
        clauses = [Clause(PERIOD, 0)]
        stop_words: list[str] = []
        for token in self._replace_synonyms(list(self._tokenize(text))):
            if token.stem in _STOP_WORDS and not token.quantity:
                stop_words.append(token.stem)
                continue
            previous = clauses[-1]
            if token.stem not in (PERIOD, COMMA, AND, OR, BUT):
                if len(previous.tokens) == MAX_CLAUSE_LENGTH:
                    clauses.append(Clause(COMMA, previous.sentence_index))
                clauses[-1].tokens.append(token._replace(stop_words=tuple(stop_words)))
            elif previous.tokens:
                sentence_index = previous.sentence_index + (token.stem == PERIOD)
                clauses.append(Clause(token.stem, sentence_index))
            elif previous.separator != PERIOD:
                previous.separator = token.stem
                previous.sentence_index += token.stem == PERIOD
            stop_words.clear()
        return _merge_result_clauses(clauses)

    def _tokenize(self, text: str) -> Iterator[Token]:
        masked_text = code_tokens.mask_non_codes(text)
        for lexeme in _LEXEME.finditer(text):
            start, end = lexeme.span()
            if lexeme["code"] and (trouble_codes := _parse_codes(lexeme, masked_text)):
                yield Token(trouble_codes[0], start, end, codes=trouble_codes)
            elif lexeme["numbers"]:
                yield from _tokenize_quantity(lexeme)
            elif lexeme.lastgroup in _FIXED_STEMS:
                yield Token(_FIXED_STEMS[lexeme.lastgroup], start, end)
            elif _is_capitalized_in_sentence(lexeme):
                yield from (Token(stem, start, end) for stem in stem_text(lexeme[0]))
            else:
                for word in split_words(lexeme[0]):
                    yield from (Token(stem, start, end) for stem in self._correct_spelling(word))

    def _correct_spelling(self, word: str) -> Sequence[str]:
        """Return the stems that `word` stands for, allowing for a typo or a missing space."""
        is_correctable = MIN_TYPO_LENGTH <= len(word) <= MAX_WORD_LENGTH and word.isalpha()
        if not is_correctable or self._is_known(word) or is_dictionary_word(word):
            return [stem_word(word)]
        nearest = process.extractOne(
            word,
            self._words_by_initial.get(word[0], []),
            scorer=DamerauLevenshtein.distance,
            score_cutoff=2 if len(word) >= MIN_LENGTH_FOR_TWO_EDITS else 1,
        )
        if nearest and nearest[1] == 1:
            return [stem_word(nearest[0])]
        for offset in range(2, len(word) - 1):
            if self._is_known(word[:offset]) and self._is_known(word[offset:]):
                return [stem_word(word[:offset]), stem_word(word[offset:])]
        return [stem_word(nearest[0] if nearest else word)]

    def _is_known(self, word: str) -> bool:
        return stem_word(word) in self._known_stems

    def _find_synonym(self, stems: tuple[str, ...], index: int) -> tuple[str, ...]:
        """Return the longest synonym that starts at `stems[index]`, or an empty tuple."""
        for length in self._synonym_lengths.get(stems[index], ()):
            if (key := stems[index : index + length]) in self._synonyms:
                return key
        return ()

    def _replace_synonyms(self, tokens: list[Token]) -> list[Token]:
        """Replace the longest synonym at each index, in passes until nothing changes."""
        for _ in range(MAX_SYNONYM_PASSES):
            stems = tuple(token.stem for token in tokens)
            result: list[Token] = []
            index = 0
            while index < len(tokens):
                token = tokens[index]
                if not token.quantity and (key := self._find_synonym(stems, index)):
                    index += len(key)
                    end = tokens[index - 1].end
                    result += [Token(stem, token.start, end) for stem in self._synonyms[key]]
                else:
                    index += 1
                    result.append(token)
            if result == tokens:
                break
            tokens = result
        return tokens


def _is_capitalized_in_sentence(lexeme: re.Match[str]) -> bool:
    """Return whether the word is likely a name, such as "Altima", which is never a typo."""
    before = lexeme.string[max(lexeme.start() - 2, 0) : lexeme.start()]
    return lexeme[0].istitle() and before[:1].isalnum() and before.endswith(" ")


def _tokenize_quantity(lexeme: re.Match[str]) -> Iterator[Token]:
    """Yield a quantity under its unit's name, negated if it is zero: "0 V" is no voltage."""
    numbers = tuple(re.findall(rf"(?:^-)?{_NUMBER}", lexeme["numbers"]))
    unit = lexeme["unit"] or ""
    if unit and not numbers[-1].strip("0.,"):
        yield Token(NOT, *lexeme.span())
    name = (unit or lexeme[0].lstrip("+-")).casefold()
    name = {"a": "amps", "v": "voltage", "volt": "voltage", "volts": "voltage"}.get(name, name)
    yield Token(stem_word(name), *lexeme.span(), quantity=Quantity(numbers, unit))


def _parse_codes(lexeme: re.Match[str], masked_text: str) -> tuple[str, ...]:
    """Return the trouble codes in `lexeme`, or none if it is a model name such as "B2300"."""
    text = masked_text[lexeme.start() : lexeme.end()]
    return tuple(code for token in code_tokens.find_standard_codes(text) for code in token.codes)


def _merge_result_clauses(clauses: list[Clause]) -> list[Clause]:
    merged: list[Clause] = []
    for clause in clauses:
        is_continuation = clause.separator not in (PERIOD, BUT) or _USELESS in clause.stems
        if merged and is_continuation and _RESULT_WORDS.issuperset(clause.stems):
            merged[-1].tokens += [token._replace(stop_words=()) for token in clause.tokens]
        elif clause.tokens:
            merged.append(clause)
    return merged


@cache
def _load_dictionary() -> str:
    """Return the commonest English words, so that "still" is never corrected to "stall".

    They are joined into one string, because a set would take 30 MB in each worker.
    """
    # `SpellChecker()` reads the same file, and takes three times as long to index it.
    data = resources.files("spellchecker").joinpath("resources/en.json.gz").read_bytes()

    def join_words() -> str:
        counts = json.loads(gzip.decompress(data))
        return f" {' '.join(word for word, count in counts.items() if count > RARE_WORD_COUNT)} "

    return disk_cache.load_or_build("dictionary", join_words, data)
