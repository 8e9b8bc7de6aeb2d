"""Offline extraction of findings from free text, by a model's own phrases and labels."""

from garage.diagnosis.words.pipeline import apply_text, prepend_steps, understand
from garage.diagnosis.words.understanding import MAX_TEXT_LENGTH, Proposal, Understanding
lazy from garage.diagnosis.words.job_lines import classify_job_line

__all__ = [
    "MAX_TEXT_LENGTH",
    "Proposal",
    "Understanding",
    "apply_text",
    "classify_job_line",
    "prepend_steps",
    "understand",
]
