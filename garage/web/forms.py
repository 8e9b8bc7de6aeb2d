"""Form parsing, and re-rendering of a rejected form with its submitted values."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

from flask import g, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError

from garage import numerals
from garage.errors import InputError
from garage.names import MAX_QUOTED_LENGTH
from garage.shop.errors import NotFound, ShopError, Throttled
from garage.shop.merging import EditConflict, find_conflicts
from garage.validation import describe_error
from garage.web.errors import get_error_status

View = Callable[..., ResponseReturnValue]

# The prefix of the hidden field that holds the value which a field was rendered with.
BASE_PREFIX = "was:"
FIELD_LABELS = {
    "vin": "VIN",
    "distance_km": "Odometer",
    "default_model": "Model for new cases",
    "concern": "The customer's words",
}
# Browsers read "//host" and "/\host" as other sites, and skip tabs and line breaks to do so.
LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


def get_text(name: str) -> str:
    return _normalize_text(request.form.get(name, ""))


def get_number(name: str, whole: bool = False) -> float | None:
    """Return the field `name`, or None if blank. With `whole`, "120,000" is an integer."""
    if not (entered := get_text(name)):
        return None
    meanings = sorted(set(numerals.parse_number_candidates(entered).values()))
    quoted = repr(entered[:MAX_QUOTED_LENGTH])
    if not meanings:
        raise InputError(f"{quoted} is not a number.", name)
    if len(meanings) > 1 and not whole:
        raise InputError(f"{quoted} could mean {meanings[0]:g} or {meanings[1]:g}.", name)
    if meanings[-1] < 0:
        raise InputError(f"{quoted} is below zero.", name)
    return meanings[-1]


def was_edited(name: str) -> bool:
    """Return whether the field `name` differs from the value that the form was rendered with."""
    return get_text(name) != get_text(BASE_PREFIX + name)


def check_conflicts(stored: Mapping[str, str]) -> None:
    """Raise `EditConflict` if an edited field was also changed after the form was rendered.

    `stored` maps field names to the text that the form would be rendered with now.
    """
    names = [name for name in stored if BASE_PREFIX + name in request.form]
    conflicts = find_conflicts(
        base={name: get_text(BASE_PREFIX + name) for name in names},
        submitted={name: get_text(name) for name in names},
        stored={name: _normalize_text(stored[name]) for name in names},
    )
    if not conflicts:
        return
    values = {name: f"“{stored[name]}”" if stored[name] else "blank" for name in conflicts}
    summary = "; ".join(f"{_get_label(name)} is now {value}" for name, value in values.items())
    raise EditConflict(
        f"Not saved, because this was changed after you opened the page: {summary}. "
        "Check it, and send yours again if it still applies.",
        {name: f"Changed meanwhile to {value}." for name, value in values.items()},
    )


def require_confirmation(
    question: str, consequence: str, button_label: str, cancel_url: str
) -> str | None:
    """Return a page that repeats this POST once confirmed, or None if it is confirmed."""
    if "confirmed" in request.form:
        return None
    return render_template(
        "confirm.html",
        question=question,
        consequence=consequence,
        button_label=button_label,
        cancel_url=cancel_url,
    )


def get_file(name: str) -> tuple[bytes, str]:
    """Return the content and the file name of the upload `name`."""
    sent = request.files.get(name)
    if sent is None or not sent.filename:
        raise InputError("Choose a file first.", name)
    return sent.read(), sent.filename


def build_model[Built: BaseModel](schema: type[Built], **fields: Any) -> Built:
    try:
        return schema(**fields)
    except ValidationError as error:
        details = error.errors()[0]
        field = str(details["loc"][0])
        raise InputError(f"{_get_label(field)}: {describe_error(details)}", field) from None


def redirect_after_post(endpoint: str, **values: Any) -> ResponseReturnValue:
    """Redirect to `endpoint` (post/redirect/get), so that a reload repeats no write."""
    return redirect(url_for(endpoint, **values), 303)


def redirect_to_local_path(path: str, endpoint: str, **values: Any) -> ResponseReturnValue:
    """Redirect to the submitted `path`, or to `endpoint` if it is blank or names another site."""
    if LOCAL_PATH.fullmatch(path):
        return redirect(path, 303)
    return redirect_after_post(endpoint, **values)


def rerender_on_error(page: View) -> Callable[[View], View]:
    """Decorate a view to render `page`, with the same URL arguments, on an input or shop error."""

    def wrap_view(view: View) -> View:
        @functools.wraps(view)
        def call_view(**arguments: Any) -> ResponseReturnValue:
            try:
                return view(**arguments)
            except NotFound:
                raise
            except (InputError, ShopError) as error:
                g.rejection = error
                response = make_response(page(**arguments))
                response.status_code = get_error_status(error)
                if isinstance(error, Throttled):
                    response.headers["Retry-After"] = str(error.retry_after_seconds)
                return response

        return call_view

    return wrap_view


def get_submitted_value(name: str, otherwise: object = "") -> object:
    return request.form.get(name, otherwise) if _shows_submitted_value(name) else otherwise


def is_checked(name: str, value: object, otherwise: bool = False) -> bool:
    return str(value) in request.form.getlist(name) if _shows_submitted_value(name) else otherwise


def get_field_error(name: str) -> str | None:
    error = g.get("rejection")
    if isinstance(error, EditConflict):
        return error.field_errors.get(name)
    field = getattr(error, "field", None) or ""
    return str(error) if name in (field, field.removeprefix("vehicle.")) else None


def _shows_submitted_value(name: str) -> bool:
    error = g.get("rejection")
    if isinstance(error, EditConflict):
        # Rebase the form on the stored values and keep its edits, so a second submission wins.
        return not name.startswith(BASE_PREFIX) and was_edited(name)
    return request.method == "POST" and (error is not None or "keep_typing" in g)


def _get_label(name: str) -> str:
    field, _, key = name.partition(":")
    label = FIELD_LABELS.get(field, field.replace("_", " ").capitalize())
    return f"{label} ({key})" if key else label


def _normalize_text(value: str) -> str:
    # Browsers send a line break as two characters, but count it as one against a length limit.
    return value.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip()
