"""Reading scan reports and typed trouble codes, from text or PDF."""

from garage.diagnosis.scan_reports.documents import MAX_REPORT_BYTES, extract_report_text
from garage.diagnosis.scan_reports.schemas import (
    MAX_CODE_COUNT,
    MAX_REPORT_LENGTH,
    CodeStatus,
    FreezeFrame,
    ScanReport,
    TroubleCode,
)
lazy from garage.diagnosis.scan_reports.parser import parse_report

__all__ = [
    "MAX_CODE_COUNT",
    "MAX_REPORT_BYTES",
    "MAX_REPORT_LENGTH",
    "CodeStatus",
    "FreezeFrame",
    "ScanReport",
    "TroubleCode",
    "extract_report_text",
    "parse_report",
]
