"""A model's network, its variables and its samplers, and the same drawing for one case."""

from flask import Blueprint, render_template, request

from garage.diagnosis import measurements
from garage.diagnosis.inference import compute_beliefs
from garage.diagnosis.model import Model
from garage.diagnosis.timeline import Timeline
from garage.diagnosis.vehicle_identity import format_years
from garage.shop import cases, model_versions, refit, sampler_comparisons
from garage.web import causes, charts, drawing, figures, variable_search
from garage.web.context import get_live_model, get_shop
from garage.web.drawing import Drawing
from garage.web.variable_search import Selection

pages = Blueprint("models", __name__)


@pages.get("/models", defaults={"name": None})
@pages.get("/models/<name>")
def show_network(name: str | None) -> str:
    version = get_live_model(name)
    selection, system_drawing = _select_system(version.model, request.args.get("system"))
    return render_template(
        "model/network.html",
        version=version,
        model_names=model_versions.list_model_names(get_shop()),
        selection=selection,
        drawing=system_drawing,
        support=refit.get_support(get_shop(), version.name),
    )


@pages.get("/cases/<int:case_id>/map")
def show_case_network(case_id: int) -> str:
    """Draw the case's beliefs, by default in the system of its top suspect."""
    case = cases.get_case(get_shop(), case_id)
    version = cases.get_case_advice(get_shop(), case).version
    model, timeline = version.model, Timeline(version.model, case.job)
    systems = drawing.group_by_system(model).items()
    suspect_system = next((system for system, names in systems if case.top_suspect in names), None)
    selection, system_drawing = _select_system(model, request.args.get("system", suspect_system))
    beliefs = compute_beliefs(
        model,
        case.job,
        [box.name for box in system_drawing.boxes] if system_drawing else selection.names,
    )
    return render_template(
        "case/map.html",
        case=case,
        version=version,
        selection=selection,
        drawing=system_drawing,
        beliefs={name: max(0, 1 - beliefs[name][model.entries[name].ok_state]) for name in beliefs},
        findings={
            f.variable: f.state for f in timeline.findings if f.time_slice == timeline.time_slice
        },
    )


@pages.get("/models/<name>/entry")
def show_entry(name: str) -> str:
    version = get_live_model(name)
    model = version.model
    variable = model.network[model.find_name(request.args["of"]) or request.args["of"]]
    is_fault = variable.name in model.fault_indices
    return render_template(
        "model/entry.html",
        version=version,
        model=model,
        entry=model.entries[variable.name],
        variable=variable,
        table=causes.build_cause_table(model, variable.name),
        effects=causes.list_fault_effects(model, variable.name) if is_fault else {},
        confirmed_faults=[
            f for f in model.faults if variable.name in model.get_confirming_tests(f)
        ],
        format_years=format_years,
        support=refit.get_support(get_shop(), version.name).get(variable.name, 0),
        format_bands=measurements.format_bands,
    )


@pages.get("/models/<name>/samplers")
def show_samplers(name: str) -> str:
    version = get_live_model(name)
    comparison = sampler_comparisons.get_comparison(version)
    series = {
        _format_method(curve.method): [
            (point.samples, point.error) for point in curve.points if point.error is not None
        ]
        for curve in comparison.curves
    }
    points = [point for curve in series.values() for point in curve]
    plot = charts.LinePlot(
        across=charts.build_log_axis("Samples", (samples for samples, _ in points), figures.count),
        up=charts.build_log_axis("Largest error", (error for _, error in points), figures.chance),
        series=series,
    )
    return render_template(
        "model/samplers.html",
        version=version,
        model_names=model_versions.list_model_names(get_shop()),
        given=sampler_comparisons.build_complaint_evidence(version.model),
        comparison=comparison,
        plot=plot,
    )


def _select_system(model: Model, system: str | None) -> tuple[Selection, Drawing | None]:
    """Return the variables to list, and their drawing unless they are search results."""
    selection = variable_search.select_variables(
        model, list(model.entries), request.args.get("q", ""), system
    )
    return selection, drawing.draw_system(model, selection.system) if selection.system else None


def _format_method(method: str) -> str:
    return method.title().replace("-Weighting", " weighting")
