"""The shop's own times and prices, in place or through a spreadsheet."""

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

from garage.diagnosis.prices import Prices
from garage.shop import model_versions, records, settings
from garage.web import forms, price_form
from garage.web.context import get_live_model, get_request_context, get_shop
from garage.web.downloads import get_requested_format, send_download

pages = Blueprint("prices", __name__, url_prefix="/settings/prices")


@pages.get("", defaults={"name": None})
@pages.get("/<name>")
def show_prices(name: str | None) -> str:
    version = get_live_model(name)
    usual = Prices(labor_rate=get_request_context().settings.labor_rate)
    listing = price_form.build_price_listing(
        version.model, usual, settings.get_overrides(get_shop(), version.name)
    )
    return render_template(
        "settings/prices.html",
        version=version,
        model_names=model_versions.list_model_names(get_shop()),
        **listing,
    )


@pages.post("/<name>")
@forms.rerender_on_error(show_prices)
def save_prices(name: str) -> ResponseReturnValue:
    changes = price_form.parse_price_changes()
    if changes.model_fields_set:
        settings.change_overrides(get_shop(), name, changes, price_form.check_conflicts)
        flash("The times and prices are saved.")
    selection = {key: request.args.get(key) for key in ("system", "q")}
    return forms.redirect_to_local_path(
        forms.get_text("next"),
        ".show_prices",
        name=name,
        **price_form.get_next_selection() or selection,
    )


@pages.get("/<name>/sheet")
def export_prices(name: str) -> ResponseReturnValue:
    return send_download(
        records.export_prices(get_shop(), get_live_model(name).name, get_requested_format())
    )


@pages.post("/<name>/sheet")
@forms.rerender_on_error(show_prices)
def import_prices(name: str) -> ResponseReturnValue:
    content, _ = forms.get_file("file")
    flash(records.import_prices(get_shop(), name, content).summary)
    return forms.redirect_after_post(".show_prices", name=name)
