"""The refit on the shipped `car` model."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pytest

from garage.bayes.exact.simd import LANES
from garage.diagnosis import classifier, files
from garage.diagnosis.inference import compute_suspects
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.records import CaseRecord
from garage.diagnosis.learning.refit import refit_model
from garage.diagnosis.learning.transfer import transfer_learned_values
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.steps import Job, Observe, Repair, Scan, UnlistedRepair
from garage.diagnosis.timeline import Timeline
from garage.diagnosis.unrolling import unroll_job
from garage.diagnosis.vehicle import Vehicle

LAMP, SENSOR = "Check-engine light", "Upstream oxygen sensor"


@pytest.fixture(scope="module")
def car():
    return files.load(files.shipped("car"))


def build_finding(name, state="Yes"):
    return Observe(observe=name, state=state)


def build_cure(complaint, fault, *steps):
    return Job(
        steps=(
            build_finding(complaint),
            *steps,
            Repair(repair=fault),
            build_finding(complaint, "No"),
        )
    )


def compute_probability(model, complaint, fault):
    suspects = compute_suspects(model, Job(steps=(build_finding(complaint),)))
    return next(suspect.probability for suspect in suspects if suspect.variable == fault)


JOBS = [
    build_cure(LAMP, SENSOR),
    build_cure(LAMP, "Ignition coil", Scan(codes=("P0302",))),
    build_cure(
        "No crank", "Battery", Scan(codes=()), Repair(repair="Battery"), build_finding("No crank")
    ),
    build_cure("Battery light", "Alternator", build_finding("Battery load test", "Pass")),
    build_cure("Stalls", "Fuel pump", Scan(codes=())).model_copy(update={"intermittent": True}),
    Job(
        steps=(
            build_finding(LAMP),
            Scan(codes=("P0171",)),
            Repair(repair=SENSOR),
            build_finding(LAMP),
        )
    ),
    # One of the passed tests depends on the part that was repaired before it.
    build_cure(
        "No crank",
        "Starter motor",
        Repair(repair="Battery"),
        build_finding("No crank"),
        build_finding("Battery load test", "Pass"),
        build_finding("Terminal voltage drop", "Pass"),
    ),
]


def test_compiled_likelihoods_equal_exact_inference_on_the_whole_network(car):
    def compute_exact(job):
        unrolled = unroll_job(Timeline(car, resolve_job(car, job)), car.faults)
        return unrolled.network.log_probability(unrolled.evidence, unrolled.likelihoods)

    data = Dataset(car, [CaseRecord("Case", 0, job) for job in JOBS])
    expected = [
        compute_exact(job) - compute_exact(job.model_copy(update={"steps": job.steps[:1]}))
        for job in JOBS
    ]
    assert data.base_log_likelihoods == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("job", JOBS)
def test_a_job_on_many_vehicles_gives_the_sum_of_its_counts_on_each(car, job):
    """The rows fill one block of SIMD lanes and leave a scalar remainder."""
    vehicles = [Vehicle(age_years=age) for age in range(1, LANES + 3)]
    data = Dataset(
        car, [CaseRecord("Case", 0, job.model_copy(update={"vehicle": v})) for v in vehicles]
    )
    together, *separate = (
        data.likelihood.compute_expectation(car.network.parameters, weights)
        for weights in (data.weights, *np.diag(data.weights))
    )
    expected = reduce(add, separate)
    assert together.record_count == len(vehicles)
    assert together.log_likelihood == pytest.approx(expected.log_likelihood)
    np.testing.assert_allclose(together.joint, expected.joint, atol=1e-9)
    np.testing.assert_allclose(together.conditioning, expected.conditioning, atol=1e-9)


def test_expected_counts_are_the_gradient_of_the_log_likelihood(car):
    unlisted = (
        build_finding("Stalls"),
        UnlistedRepair(unlisted_repair="Rewire"),
        build_finding("Stalls", "No"),
    )
    records = [CaseRecord("Case", 0, job) for job in (*JOBS, Job(steps=unlisted))]
    data = Dataset(car, records)
    base, network = car.network.parameters, car.network
    # A random direction that keeps each row's sum, and moves no probability of 0 or 1.
    rows = np.repeat(network.sizes, np.diff(network.parameter_starts) // network.sizes)
    direction = base * np.random.default_rng(0).standard_normal(len(base))
    direction -= base * np.repeat(np.add.reduceat(direction, np.cumsum(rows) - rows), rows)
    below, center, above = (
        data.likelihood.compute_expectation(base + step * direction, data.weights)
        for step in (-1e-5, 0, 1e-5)
    )
    gradient = (center.joint - center.conditioning)[base > 0] / base[base > 0]
    expected = (above.log_likelihood - below.log_likelihood) / 2e-5
    assert gradient @ direction[base > 0] == pytest.approx(expected, rel=1e-4)


def test_orders_for_one_complaint_do_not_inflate_a_fault_on_other_cars(car):
    orders = [CaseRecord("Order", n, JOBS[0], SENSOR, is_presumed=True) for n in range(20)]
    assert refit_model(car, orders).model is None
    learned = refit_model(car, orders, force=True).model
    stored = files.from_json(files.to_json(learned))
    for model in stored, transfer_learned_values(car, learned, car):
        assert compute_probability(model, LAMP, SENSOR) > 0.2
        assert model.network[SENSOR].parameters[1] < 1.3 * car.network[SENSOR].parameters[1]
        before, after = (compute_probability(m, "Battery light", SENSOR) for m in (car, model))
        assert after < 1.3 * before


def test_orders_for_one_complaint_do_not_inflate_a_fault_in_a_mixed_history(car):
    jobs = [
        build_cure(complaint, fault)
        for complaint in car.complaints
        for fault in sorted(car.get_causes(complaint) - {SENSOR})[:3]
        if car.entries[fault].repair
    ]
    jobs += [build_cure("Stalls", fault) for fault in ("Fuel pump", "Crank sensor")] * 10
    history = [CaseRecord("Case", n, job) for n, job in enumerate(jobs)]
    orders = [CaseRecord("Order", 1000 + n, JOBS[0], SENSOR, is_presumed=True) for n in range(40)]
    learned = refit_model(car, history + orders, force=True).model
    ratios = [
        compute_probability(learned, name, SENSOR) / compute_probability(car, name, SENSOR)
        for name in (LAMP, "Stalls", "Battery light")
    ]
    assert ratios[0] > 4
    assert max(ratios[1:]) < 1.3


@pytest.mark.slow
def test_a_shops_slang_is_learned_within_twenty_cases(car):
    slang = {
        "the wombats": ("Battery light", "Alternator"),
        "gravy train": ("Cranks but will not start", "Fuel pump"),
        "zorbing": (LAMP, SENSOR),
        "a case of the mondays": (LAMP, "Ignition coil"),
    }
    templates = ["cust says {}", "{} again", "towed in, {}", "{} since tuesday", "check for {}"]
    records = [
        CaseRecord("Case", 5 * row + n, build_cure(*labels), labels[1], text=template.format(words))
        for row, (words, labels) in enumerate(slang.items())
        for n, template in enumerate(templates)
    ]
    records[0] = replace(records[0], job=build_cure(*slang["the wombats"], Scan(codes=("P1682",))))
    # Five equal causes for one complaint are a large change, which needs approval.
    learned = refit_model(car, records, force=True).model
    assert "P1682" in learned.training_texts[-1].text
    for words, (_, fault) in slang.items():
        before, after = (
            classifier.predict(model, f"blue van, sounds like {words} to me").faults
            for model in (car, learned)
        )
        assert max(before, key=before.get) != fault == max(after, key=after.get)
