"""The phrases, labels and part names of one model, indexed for matching."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import Stemmer

from garage import disk_cache
from garage.diagnosis.model import Model
from garage.diagnosis.model_caches import cache_by_model
from garage.diagnosis.specs import Role, VariableSpec
from garage.diagnosis.words import english, senses
from garage.diagnosis.words.matcher import PhraseMatcher
from garage.diagnosis.words.proximity import OPERATOR, ProximityMatcher
from garage.diagnosis.words.tokenizer import Normalizer, build_stem_set, stem_text
from garage.diagnosis.words.word_classes import WORD_CLASSES
from garage.names import normalize_name

# The states of a variable that holds the history of one part.
REPLACED, TESTED_GOOD, SAID_FAULTY = "Replaced", "Tested good", "Said to be faulty"

_YES, _NO = {"yes", "true"}, {"no", "false"}
_SUCCESS = build_stem_set(*english.SUCCESS)
_REMEDY_LABEL = re.compile(r"\w+ (?:better )?(?:with|after|on|when|in) ")


class FindingPattern(NamedTuple):
    variable: str
    state: str


class Remark(Enum):
    """A statement about the whole case, which is no variable's state."""

    INTERMITTENT = auto()
    CLEAN_SCAN = auto()
    NOT_SCANNED = auto()


class Pattern(NamedTuple):
    """What a phrase reports, and the context that it requires.

    The text must also report one of the variables in `requires`, if there are any. With
    `is_standalone`, the clause must hold no unmatched word.
    """

    meaning: FindingPattern | Remark
    requires: tuple[str, ...] = ()
    is_standalone: bool = False


class Lexicon:
    """The matchers for one model's findings, parts and measurements."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.scales = {name: check.scale for name, check in model.test_specs.items() if check.scale}
        patterns = [*_generate_remark_patterns(), *self._generate_finding_patterns()]
        cues = [(text, name) for name, scale in self.scales.items() for text in scale.phrases]
        part_names = [
            (text, fault)
            for fault in model.faults
            for text in model.entries[fault].part_phrases or (_split_identifier(fault),)
        ]
        texts = [text for text, _ in (*patterns, *cues, *self._generate_repair_names())]
        texts += chain(english.DAMAGE, *WORD_CLASSES.values())
        inputs = model.settings.synonyms, texts, patterns, cues, part_names
        (
            self.normalizer,
            self.patterns,
            self.proximity_patterns,
            self.measurement_cues,
            self.parts,
        ) = disk_cache.load_or_build(
            "lexicon",
            lambda: _build_matchers(*inputs),
            json.dumps([Stemmer.version(), inputs], default=str).encode(),
        )

        labels = {name: entry.display_name.casefold() for name, entry in model.entries.items()}
        self.label_stems = {
            name: frozenset(self.normalizer.normalize_phrase(label))
            for name, label in labels.items()
        }
        self.circumstances = frozenset(
            name for name, label in labels.items() if label.startswith(english.CIRCUMSTANCE_LABELS)
        )
        self.remedies = frozenset(
            name
            for name in labels.keys() - model.complaints
            if _REMEDY_LABEL.match(labels[name]) and stem_text(labels[name])[0] in _SUCCESS
        )

    def get_domains(self, name: str) -> frozenset[str]:
        """Return the vehicle domains in the label and system of variable `name`, or the engine."""
        system = self.normalizer.normalize_phrase(self.model.entries[name].system)
        return senses.find_domains((*self.label_stems[name], *system)) or frozenset({senses.ENGINE})

    def is_abnormal(self, finding: FindingPattern) -> bool:
        return finding.state != self.model.entries[finding.variable].ok_state

    def negate_finding(self, finding: FindingPattern) -> FindingPattern | None:
        """Return the finding that denies `finding`, or None if several states do."""
        name = finding.variable
        if self.is_abnormal(finding):
            return FindingPattern(name, self.model.entries[name].ok_state)
        states = self._get_abnormal_states(name)
        return FindingPattern(name, states[0]) if len(states) == 1 else None

    def have_common_cause(self, first: str, second: str) -> bool:
        return not self.model.get_ancestors(first).isdisjoint(self.model.get_ancestors(second))

    def is_anchored(self, stems: Iterable[str], name: str) -> bool:
        """Return whether `stems` name a part in a domain of variable `name`."""
        return not senses.find_domains(stems).isdisjoint(self.get_domains(name))

    def is_related_complaint(self, meaning: object, name: str) -> bool:
        """Return whether `meaning` reports a complaint that shares a cause with variable `name`."""
        return (
            isinstance(meaning, FindingPattern)
            and meaning.variable in self.model.complaints
            and self.is_abnormal(meaning)
            and self.have_common_cause(meaning.variable, name)
        )

    def get_part_finding(self, fault: str, verdict: str) -> FindingPattern | None:
        """Return the finding for `verdict`, a history state, on the part behind `fault`.

        It is a state of the part's history variable, or else of a test of that part alone.
        """
        tests = self._tests_by_fault[fault]
        for name in tests:
            states = self.model.network[name].states
            if REPLACED in states:
                return FindingPattern(name, verdict) if verdict in states else None
        for name in tests:
            if verdict != REPLACED and not self.model.test_specs[name].is_history:
                if verdict == TESTED_GOOD:
                    return FindingPattern(name, self.model.entries[name].ok_state)
                return FindingPattern(name, self._get_abnormal_states(name)[0])
        return None

    @cached_property
    def _tests_by_fault(self) -> dict[str, list[str]]:
        tests = {
            name: [name] if name in self.model.test_specs else [] for name in self.model.faults
        }
        for name in self.model.list_by_role(Role.TEST):
            parents = self.model.network[name].parents
            if len(parents) == 1 and parents[0] in tests:
                tests[parents[0]].append(name)
        return tests

    def _generate_finding_patterns(self) -> Iterator[tuple[str, Pattern]]:
        for name, entry in self.model.entries.items():
            if not entry.test:
                continue
            for state, phrases in entry.phrases.items():
                yield from (parse_phrase(phrase, FindingPattern(name, state)) for phrase in phrases)
            if entry.role is not Role.FAULT or not entry.part_phrases:
                yield from ((text, Pattern(value)) for text, value in self._expand_label(entry))

    def _expand_label(self, entry: VariableSpec) -> Iterator[tuple[str, FindingPattern]]:
        """Yield the phrases that join the label of `entry` to a state: "fuel pressure low"."""
        label = _split_identifier(entry.display_name)
        states = self.model.network[entry.name].states
        if REPLACED in states:
            return
        for state in states:
            if normalize_name(state) not in _NO:
                yield f"{label} {_split_identifier(state)}", FindingPattern(entry.name, state)
        if not _YES.intersection(map(normalize_name, states)):
            normal = FindingPattern(entry.name, entry.ok_state)
            yield f"{label} {english.GOOD}", normal
            if abnormal := self.negate_finding(normal):
                yield f"{label} {english.BAD}", abnormal

    def _generate_repair_names(self) -> Iterator[tuple[str, str]]:
        for fault in self.model.faults:
            entry = self.model.entries[fault]
            names = (entry.name, entry.label, entry.repair.title if entry.repair else "")
            for text in (*entry.part_phrases, *map(_split_identifier, names)):
                yield text, fault

    def _get_abnormal_states(self, name: str) -> list[str]:
        ok_state = self.model.entries[name].ok_state
        return [state for state in self.model.network[name].states if state != ok_state]


def _build_matchers(
    synonyms: Mapping[str, str],
    texts: Iterable[str],
    patterns: Sequence[tuple[str, Pattern]],
    cues: Iterable[tuple[str, str]],
    part_names: Iterable[tuple[str, str]],
) -> tuple[
    Normalizer,
    PhraseMatcher[Pattern],
    ProximityMatcher[Pattern],
    PhraseMatcher[str],
    PhraseMatcher[str],
]:
    normalizer = Normalizer(synonyms, texts)
    return (
        normalizer,
        PhraseMatcher(normalizer, (item for item in patterns if not OPERATOR.search(item[0]))),
        ProximityMatcher(normalizer, (item for item in patterns if OPERATOR.search(item[0]))),
        PhraseMatcher(normalizer, cues),
        PhraseMatcher(normalizer, part_names),
    )


@cache_by_model(8)
def get_lexicon(model: Model) -> Lexicon:
    return Lexicon(model)


def parse_phrase(phrase: str, meaning: FindingPattern | Remark) -> tuple[str, Pattern]:
    """Split a `phrase` such as "at idle (Stalls)" or "spark." into its words and its pattern."""
    words, parenthesis, required = phrase.partition("(")
    requires = tuple(required.rstrip(") ").split("/")) if parenthesis else ()
    return words, Pattern(meaning, requires, is_standalone=words.rstrip().endswith("."))


def _generate_remark_patterns() -> Iterator[tuple[str, Pattern]]:
    for remark, phrases in (
        (Remark.INTERMITTENT, english.INTERMITTENT),
        (Remark.CLEAN_SCAN, english.CLEAN_SCAN),
        (Remark.NOT_SCANNED, english.NOT_SCANNED),
    ):
        yield from (parse_phrase(phrase, remark) for phrase in phrases)


def _split_identifier(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|/", " ", name)
