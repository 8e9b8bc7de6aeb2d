"""The pipeline from a text to the steps that it reports."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from garage.bayes import ImpossibleEvidence, Table
from garage.bayes.noisy_max import get_mildest_state
from garage.diagnosis import inference
from garage.diagnosis.formatting import format_step
from garage.diagnosis.locations import normalize_location, project_location
from garage.diagnosis.model import Model
from garage.diagnosis.model_caches import cache_by_model
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.scans import merge_scans
from garage.diagnosis.steps import Job, Observe, Repair, Scan, Step, Undo, get_effective_steps
from garage.diagnosis.vehicle_inference import apply_description
from garage.diagnosis.words.extractor import Extractor
from garage.diagnosis.words.lexicon import FindingPattern, Remark, get_lexicon
from garage.diagnosis.words.mentions import Mention
from garage.diagnosis.words.pasted_reports import split_report
from garage.diagnosis.words.tokenizer import Token
from garage.diagnosis.words.understanding import MAX_TEXT_LENGTH, Proposal, Understanding
from garage.errors import InputError

MAX_CODE_COUNT = 200


def understand(model: Model, text: str) -> Understanding:
    """Extract the findings and trouble codes that `text` states about the vehicle now."""
    return apply_text(model, Job(), text)[1]


def apply_text(model: Model, job: Job, text: str) -> tuple[Job, Understanding]:
    """Return `job` with the steps that `text` reports prepended, and the extraction's result.

    A step of `job` takes precedence over the text. Raises `InputError` if `text` is longer than
    `MAX_TEXT_LENGTH` characters.
    """
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters.", "text")
    job = resolve_job(model, job)
    job = job.model_copy(update={"vehicle": apply_description(model, job.vehicle, text)})
    text, report = split_report(text) if model.settings.scan else (text, None)
    extractor = Extractor(get_lexicon(model), text)
    mentions = extractor.mentions
    intermittent = any(mention.meaning is Remark.INTERMITTENT for mention in mentions)
    job = job.model_copy(update={"intermittent": job.intermittent or intermittent})
    unmatched = [_quote_tokens(text, tokens) for tokens in extractor.find_unmatched()]
    accepted: list[Proposal] = []
    for proposal in (
        *_propose_findings(model, text, mentions, job.intermittent),
        *_propose_scan(model, text, mentions, report),
    ):
        if _is_possible(model, job, [*accepted, proposal]):
            accepted.append(proposal)
        else:
            unmatched.append(proposal.words)
    return prepend_steps(accepted, job), Understanding(
        understood=tuple(accepted),
        intermittent=intermittent,
        not_understood=tuple(dict.fromkeys(unmatched)),
    )


def _propose_findings(
    model: Model, text: str, mentions: Sequence[Mention], intermittent: bool
) -> list[Proposal]:
    """Return a proposal for the most severe mention of each variable, with complaints first."""
    worst: dict[str, tuple[int, Proposal]] = {}
    for finding, tokens, reading, location in mentions:
        if not isinstance(finding, FindingPattern):
            continue
        name, severity = finding.variable, _get_severity(model, finding)
        # "Runs fine" describes the inactive periods of an intermittent fault.
        is_transient = (
            intermittent and name in model.complaints and not model.test_specs[name].lasting
        )
        if is_transient and not severity:
            continue
        if name not in worst or severity > worst[name][0]:
            step = Observe(
                observe=name,
                state=finding.state,
                reading=reading,
                minutes=0,
                location=_resolve_location(model, name, location) if severity else None,
            )
            label, words = format_step(model, step), _quote_tokens(text, tokens)
            worst[name] = severity, Proposal(step=step, label=label, words=words, location=location)
        elif location and severity == worst[name][0] and not worst[name][1].location:
            worst[name] = severity, worst[name][1].model_copy(update={"location": location})
    # "Will not start" adds nothing to "no crank", and would be one more complaint to re-check.
    complaints = {name for name in model.complaints if name in worst and worst[name][0]}
    implied = {name for name in complaints if complaints & set(model.network[name].parents)}
    names = sorted(worst, key=lambda name: name not in complaints)
    return [worst[name][1] for name in names if name not in implied]


def _propose_scan(
    model: Model, text: str, mentions: Sequence[Mention], report: Scan | None
) -> Iterator[Proposal]:
    """Yield `report`, or else one scan with all the codes in `mentions`, if they report any."""
    if report:
        yield Proposal(step=report, label=format_step(model, report), words=", ".join(report.codes))
        return
    scans = [
        mention
        for mention in mentions
        if mention.tokens[0].codes == mention.meaning or mention.meaning is Remark.CLEAN_SCAN
    ]
    if model.settings.scan and scans:
        codes = dict.fromkeys(code for mention in scans for code in mention.tokens[0].codes)
        step = Scan(codes=tuple(codes)[:MAX_CODE_COUNT], minutes=0)
        words = ", ".join(_quote_tokens(text, mention.tokens) for mention in scans)
        yield Proposal(step=step, label=format_step(model, step), words=words)


def _resolve_location(model: Model, name: str, location: str | None) -> str | None:
    """Return `location` in canonical form, if the variable `name` can have it.

    A measurement with no location type, such as compression, covers every cylinder.
    """
    test, canonical = model.test_specs.get(name), normalize_location(location or "")
    location_type = model.entries[name].location_type
    if not location_type and test and test.scale:
        location_type = "cylinder"
    return project_location(canonical, location_type) if canonical and location_type else None


def _get_severity(model: Model, finding: FindingPattern) -> int:
    """Return 0 for the normal state, and otherwise the state's index plus 1."""
    if finding.state == model.entries[finding.variable].ok_state:
        return 0
    return 1 + model.network[finding.variable].states.index(finding.state)


def _quote_tokens(text: str, tokens: Sequence[Token]) -> str:
    return text[min(token.start for token in tokens) : max(token.end for token in tokens)]


def _is_possible(model: Model, job: Job, proposals: Sequence[Proposal]) -> bool:
    """Return whether `proposals` and `job` have nonzero probability together.

    Inference runs only if some proposed variable has a zero in its distribution.
    """
    steps = [proposal.step for proposal in proposals]
    if all(_has_full_support(model, step) for step in steps):
        return True
    try:
        inference.compute_suspects(model, prepend_steps(proposals, job))
    except ImpossibleEvidence:
        return False
    return True


def _has_full_support(model: Model, step: Observe | Scan) -> bool:
    names = [step.observe] if isinstance(step, Observe) else model.code_variables.values()
    return all(is_always_possible(model, name) for name in names)


@cache_by_model(4096)
def is_always_possible(model: Model, name: str) -> bool:
    """Return whether `name` is no fault, and each of its states is possible given any parents."""
    variable = model.network[name]
    if name in model.fault_indices:
        return False
    if isinstance(variable, Table):
        return bool(variable.probabilities.all())
    mildest = variable.parameters[get_mildest_state(variable) :: len(variable.states)]
    return bool(variable.leak.all() and mildest.all())


def prepend_steps(proposals: Sequence[Proposal], job: Job) -> Job:
    """Put before the steps of `job` those `proposals` that it does not observe before a repair."""
    initial_steps = list(
        takewhile(lambda s: not isinstance(s, Repair), get_effective_steps(job.steps).values())
    )
    observed = {step.observe for step in initial_steps if isinstance(step, Observe)}
    scans = [step for step in initial_steps if isinstance(step, Scan)]
    leading: list[Step] = []
    extra_codes: tuple[str, ...] = ()
    for step in (proposal.step for proposal in proposals):
        if isinstance(step, Scan) and scans:
            extra_codes = step.codes
        elif isinstance(step, Scan) or step.observe not in observed:
            leading.append(step)

    def shift_step(step: Step) -> Step:
        if isinstance(step, Undo):
            instead = step.instead and shift_step(step.instead)
            return step.model_copy(update={"undo": step.undo + len(leading), "instead": instead})
        if scans and step is scans[-1]:
            new_codes = tuple(code for code in extra_codes if code not in scans[-1].codes)
            new_codes = new_codes[: max(MAX_CODE_COUNT - len(scans[-1].codes), 0)]
            return merge_scans(scans[-1], Scan(codes=new_codes)) if new_codes else step
        return step

    return job.model_copy(update={"steps": (*leading, *map(shift_step, job.steps))})
