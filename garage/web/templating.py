"""Jinja configuration, template globals and static files."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import get_args

from flask import Flask, Response, request, send_from_directory, url_for
from jinja2 import FileSystemLoader
from markupsafe import Markup

from garage.diagnosis import formatting
from garage.diagnosis.model import SCAN
from garage.diagnosis.specs import Role
from garage.diagnosis.vehicle import Powertrain
from garage.shop import model_versions
from garage.shop.cases import Case
from garage.web import figures, forms
from garage.web.context import get_shop

WEB_DIRECTORY = Path(__file__).parent
STATIC_MAX_AGE_SECONDS = 365 * 24 * 3600

OUTCOMES = {
    "cured": ("Cured", "good"),
    "declined": ("Declined", ""),
    "not_reproduced": ("Could not reproduce", ""),
    "escalated": ("Escalated", "warn"),
    "unresolved": ("Unresolved", "warn"),
}

ROLES = {
    Role.FAULT: ("Fault", "Faults"),
    Role.TEST: ("Test or question", "Tests and questions"),
    Role.COMPLAINT: ("Complaint", "Complaints"),
    Role.HIDDEN: ("Condition", "Conditions in between"),
    Role.CODE: ("Trouble code", "Trouble codes"),
}


def configure_templates(app: Flask) -> None:
    app.add_url_rule("/static/<path:filename>", "static", _send_static_file)
    app.jinja_loader = FileSystemLoader(WEB_DIRECTORY / "templates")
    environment = app.jinja_env
    environment.add_extension("jinja2.ext.do")
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update({show.__name__: show for show in figures.FILTERS})
    environment.filters.update(attributes=attributes, state=formatting.format_state)
    environment.globals.update(
        asset=asset,
        typed=forms.get_submitted_value,
        ticked=forms.is_checked,
        error_in=forms.get_field_error,
        distance_unit=figures.distance_unit,
        formatting=formatting,
        cause_labels=cause_labels,
        OUTCOMES=OUTCOMES,
        ROLES=ROLES,
        SCAN=SCAN,
        POWERTRAINS=get_args(Powertrain),
    )


def compile_templates(app: Flask) -> None:
    """Compile every template now, which each forked worker would otherwise do in a request."""
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)


def asset(filename: str) -> str:
    """Return the URL of a static file with a content hash, so that browsers can cache it."""
    return _build_asset_url(filename, request.script_root)


def attributes(values: Mapping[str, object]) -> Markup:
    """Render `values` as HTML attributes: aria_label becomes aria-label, and None is omitted."""
    return Markup(" ").join(
        Markup('{}="{}"').format(name.replace("_", "-"), "" if value is True else value)
        for name, value in values.items()
        if value is not None and value is not False
    )


def cause_labels(case: Case) -> list[str]:
    model = model_versions.get_live_version(get_shop(), case.model).model
    return list(case.list_cause_labels(model))


@cache
def _build_asset_url(filename: str, _script_root: str) -> str:
    digest = hashlib.sha256((WEB_DIRECTORY / "static" / filename).read_bytes()).hexdigest()
    return url_for("static", filename=filename, v=digest[:8])


def _send_static_file(filename: str) -> Response:
    return send_from_directory(WEB_DIRECTORY / "static", filename, max_age=STATIC_MAX_AGE_SECONDS)
