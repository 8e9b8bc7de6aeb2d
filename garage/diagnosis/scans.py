"""The step that records a code scan, and its canonical form."""

from typing import Annotated

from pydantic import Field

from garage.diagnosis.scan_reports import (
    MAX_CODE_COUNT,
    MAX_REPORT_LENGTH,
    ScanReport,
    TroubleCode,
)
from garage.diagnosis.scan_reports.code_tokens import STANDARD_CODE_PATTERN
from garage.diagnosis.scan_reports.schemas import check_report_length, merge_duplicates
from garage.diagnosis.specs import Amount
from garage.schemas import FrozenModel
lazy from garage.diagnosis.scan_reports import parse_report

ReportText = Annotated[str, Field(max_length=MAX_REPORT_LENGTH)]
CodeTexts = Annotated[tuple[ReportText, ...], Field(max_length=MAX_CODE_COUNT)]
_OMITTED_IF_NONE = Field(exclude_if=lambda value: value is None)


class Scan(FrozenModel):
    """The trouble codes read from the car. None at all is a finding too.

    An item of `codes` may be a whole scan report. It is replaced by its codes; what else was read
    moves to `details`, and the text to `report`.
    """

    codes: CodeTexts
    minutes: Annotated[Amount | None, _OMITTED_IF_NONE] = None
    details: Annotated[ScanReport | None, _OMITTED_IF_NONE] = None
    report: Annotated[ReportText | None, _OMITTED_IF_NONE] = None
    # The codes were read out of a description, not from the car.
    from_text: Annotated[bool, Field(exclude_if=lambda value: not value)] = False

    @property
    def trouble_codes(self) -> tuple[TroubleCode, ...]:
        """The entries of a resolved scan. A code without details is current."""
        if self.details:
            return self.details.trouble_codes
        return tuple(TroubleCode(code=code) for code in self.codes)


def resolve_scan(scan: Scan) -> Scan:
    """Parse each item of `scan.codes`. Resolving the result again changes nothing."""
    if not scan.details and all(map(STANDARD_CODE_PATTERN.fullmatch, scan.codes)):
        return scan.model_copy(update={"codes": tuple(dict.fromkeys(scan.codes))})
    known = scan.details or ScanReport()
    if scan.details and scan.codes == known.codes:
        return scan
    check_report_length(sum(map(len, scan.codes)))
    retained = tuple(entry for entry in known.trouble_codes if entry.code in scan.codes)
    known_codes = set(known.codes)
    parsed = {text: parse_report(text) for text in scan.codes if text not in known_codes}
    reports = [known.model_copy(update={"trouble_codes": retained}), *parsed.values()]
    texts = [text for text, report in parsed.items() if _is_whole_report(text, report)]
    return _build_scan(scan, reports, [scan.report, *texts])


def merge_scans(first: Scan, *others: Scan) -> Scan:
    """Return `first` with the codes and details of `others` added, resolved."""
    scans = [resolve_scan(scan) for scan in (first, *others)]
    reports = [scan.details or ScanReport(trouble_codes=scan.trouble_codes) for scan in scans]
    first = first.model_copy(update={"from_text": all(scan.from_text for scan in scans)})
    return _build_scan(first, reports, [scan.report for scan in scans])


def reduce_scan(scan: Scan) -> Scan:
    """Return only the evidence of a resolved scan, so that scans of different cars can be equal."""
    if not scan.details:
        return Scan(codes=tuple(sorted(scan.codes)))
    identity = {"vin": "", "make": "", "model": "", "year": None, "odometer_km": None}
    return Scan(codes=scan.codes, details=scan.details.model_copy(update=identity))


def format_scan(scan: Scan) -> str:
    """Return text that parses to the same codes, statuses, modules and descriptions."""
    if not scan.details:
        return " ".join(scan.codes)
    lines, module = [], ""
    for entry in sorted(scan.trouble_codes, key=lambda entry: bool(entry.module)):
        if entry.module != module:
            module = entry.module
            # After a title, the module line cannot be taken as the previous code's.
            lines += ["Trouble codes:", f"Module: {module}"]
        elif not lines:
            lines.append("Trouble codes:")
        label = "" if STANDARD_CODE_PATTERN.fullmatch(entry.code) else "Code "
        lines.append(
            " - ".join(filter(None, (label + entry.code, entry.description, entry.status)))
        )
    return "\n".join(lines)


def _is_whole_report(text: str, report: ScanReport) -> bool:
    return "\n" in text.strip() and not (report.codes and _has_only_codes(report))


def _has_only_codes(report: ScanReport) -> bool:
    standard = filter(STANDARD_CODE_PATTERN.fullmatch, report.codes)
    return report == ScanReport(trouble_codes=tuple(TroubleCode(code=code) for code in standard))


def _build_scan(scan: Scan, reports: list[ScanReport], texts: list[str | None]) -> Scan:
    """Merge `reports` into `scan`. Where two give the same field, the later one wins."""
    fields: dict[str, object] = {}
    for report in reports:
        fields |= report.model_dump(exclude_defaults=True)
    entries = [entry for report in reports for entry in report.trouble_codes]
    # A code that is typed again beside its report is the same code, not a current one.
    detailed = {entry.code for entry in entries if entry != TroubleCode(code=entry.code)}
    fields["trouble_codes"] = merge_duplicates(
        entry
        for entry in entries
        if entry.code not in detailed or entry != TroubleCode(code=entry.code)
    )
    frames = dict.fromkeys(frame for report in reports for frame in report.freeze_frames)
    fields["freeze_frames"] = tuple(frames)[:MAX_CODE_COUNT]
    details = ScanReport.model_validate(fields)
    text = "\n\n".join(dict.fromkeys(filter(None, texts))).replace("\0", "")
    check_report_length(len(text))
    return scan.model_copy(
        update={
            "codes": details.codes,
            "details": None if _has_only_codes(details) else details,
            "report": text or None,
        }
    )
