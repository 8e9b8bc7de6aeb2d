"""Kernel compilation and cache warm-up, ahead of the first diagnosis."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from garage.diagnosis.classifier import encoder, prepare_classifier
from garage.diagnosis.inference import PosteriorSample, infer_marginals, sample_posterior
from garage.diagnosis.model import Model
from garage.diagnosis.planner.options import build_options
from garage.diagnosis.planner.plan import prepare_plan, solve_plan
from garage.diagnosis.planner.reduced_model import reduce_model
from garage.diagnosis.prices import Prices
from garage.diagnosis.steps import Job, Observe, Repair, Step
from garage.diagnosis.timeline import Timeline
from garage.diagnosis.unrolling import UnrolledJob, unroll_job
from garage.errors import InputError
from garage.jit import find_cache_directory
from garage.kernel_cache import prune_kernel_cache, run_once
from garage.shop import model_versions
from garage.shop.database import Shop
from garage.shop.diagnoses import DiagnosisRequest, diagnose

PROGRESS_INTERVAL_SECONDS = 5
MAX_WARMED_MODEL_COUNT = 8


def compile_kernels(
    shop: Shop, report: Callable[[str], None], initializer: Callable[[], None] = lambda: None
) -> None:
    """Fill a cold kernel cache from child processes, which first call `initializer`.

    The compiler retains 300 MB, which a server's workers would otherwise inherit.
    """
    if find_cache_directory() is None:
        return
    prune_kernel_cache()
    inputs = [str(encoder.find_encoder_directory()), *model_versions.list_model_names(shop)]
    with suppress(ChildProcessError):  # this process then compiles what is missing
        run_once("warm-up", lambda: _compile_in_processes(shop, report, initializer), inputs)


def _compile_in_processes(
    shop: Shop, report: Callable[[str], None], initializer: Callable[[], None]
) -> None:
    model = model_versions.get_live_version(shop).model
    shop.close()
    start_time = time.monotonic()

    def run_task(task: Callable[[], object]) -> None:
        initializer()
        with suppress(KeyboardInterrupt, InputError):  # a shop's own model may rule the job out
            task()

    # The planner takes longest, and the other two together about as long.
    parallel_tasks = {
        "inference": lambda: _compile_inference(model),
        "planner": lambda: _compile_planner(model),
        "classifier": lambda: prepare_classifier(model),
    }
    context = multiprocessing.get_context("fork")
    for tasks in (parallel_tasks, {"remaining kernels": lambda: warm_up(shop)}):
        processes = [
            context.Process(target=run_task, args=(task,), name=name, daemon=True)
            for name, task in tasks.items()
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join(PROGRESS_INTERVAL_SECONDS)
            while process.is_alive():
                names = ", ".join(other.name for other in processes if other.is_alive())
                elapsed = time.monotonic() - start_time
                report(f"Compiling once for this machine ({names}): {elapsed:.0f} s so far.")
                process.join(PROGRESS_INTERVAL_SECONDS)
        if any(process.exitcode for process in processes):
            raise ChildProcessError("A compiling process failed.")


def _compile_inference(model: Model) -> None:
    timeline = Timeline(model, Job(steps=_build_sample_steps(model)[:1]))
    infer_marginals(timeline, unroll_job(timeline, model.faults))
    reduced_model = reduce_model(timeline, timeline.open_complaints)
    sample_posterior(unroll_job(timeline, reduced_model.sampled, reduced_model.model), 3000)


def _compile_planner(model: Model) -> None:
    """Plan on arbitrary particles, so that the inference kernels need not be compiled first."""
    # A complaint with many causes would need inference, to prune them.
    names = sorted(model.complaints, key=lambda name: len(model.get_causes(name)))[:1]
    steps = tuple(_build_abnormal_observation(model, name) for name in names)
    timeline = Timeline(model, Job(steps=steps))
    if not (complaints := timeline.open_complaints):
        return
    variable_count = len(reduce_model(timeline, complaints).sampled)

    def create_particles(_: UnrolledJob, count: int) -> PosteriorSample:
        return PosteriorSample(np.zeros((1, variable_count), np.uint8), np.ones(1), True)

    plan = prepare_plan(timeline, Prices(), complaints, 0.01, True, create_particles)
    solve_plan(plan, recheck_first=False)
    build_options(model, plan, complaints)


def warm_up(shop: Shop) -> None:
    """Diagnose each step of a sample job on each model, which loads every kernel."""
    for name in model_versions.list_model_names(shop)[:MAX_WARMED_MODEL_COUNT]:
        steps = _build_sample_steps(model_versions.get_live_version(shop, name).model)
        with suppress(InputError):  # a shop's own model may rule this job out
            diagnose(shop, DiagnosisRequest(model=name, text="wont start"))
            for count in range(1, len(steps) + 1):
                diagnose(shop, DiagnosisRequest(model=name, steps=steps[:count]))


def _build_sample_steps(model: Model) -> tuple[Step, ...]:
    """Return a complaint, a fault observed, its repair, and a failed re-check."""
    complaint = [_build_abnormal_observation(model, name) for name in model.complaints[:1]]
    for fault in model.faults:
        if model.entries[fault].repair and model.entries[fault].test:
            return (
                *complaint,
                _build_abnormal_observation(model, fault),
                Repair(repair=fault),
                *complaint,
            )
    return tuple(complaint)


def _build_abnormal_observation(model: Model, name: str) -> Observe:
    return Observe(observe=name, state=model.get_abnormal_states(name)[0])
