"""Models as files: TOML for authors, JSON for the database."""

from garage.diagnosis.files.serialization import from_json, to_json
lazy from garage.diagnosis.files.loading import load
lazy from garage.diagnosis.files.schema import InvalidModel
lazy from garage.diagnosis.files.toml_reader import shipped

__all__ = ["InvalidModel", "from_json", "load", "shipped", "to_json"]
