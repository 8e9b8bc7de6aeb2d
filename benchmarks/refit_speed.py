"""Times `garage refit car`, from the database to the live version, and takes its peak memory.

python -m benchmarks.refit_speed [--cases 1000 --cases 10000] [--jobs FILE] [--texts]

The checklist works every case, or with `--effort` the planner. Each is then put on a vehicle of
its own, so no two records are the same. Working them takes longer than the refit, so `--jobs`
keeps them in a file for the next run. With `--texts` the cases have descriptions, so the refit
trains the classifier too.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL, Popen

import click
import numpy as np
from sqlalchemy import insert

from benchmarks.simulated_shops import Mechanic, perturb_rates
from garage.diagnosis import files
from garage.diagnosis.classifier.training import list_base_texts
from garage.diagnosis.model import Model
from garage.diagnosis.simulation import draw_car
from garage.diagnosis.steps import Job, Repair
from garage.diagnosis.vehicle import Vehicle
from garage.shop import model_versions, refit
from garage.shop.database import Shop
from garage.shop.installation import initialise_shop
from garage.shop.tables.base import get_current_time
from garage.shop.tables.cases import CaseRow, StepRow

INSERT_BATCH_SIZE = 2000
GARAGE = Path(sys.executable).with_name("garage")


def generate_jobs(file: Path, count: int, effort: float | None) -> None:
    """Adds to the file until it has this many."""
    file.touch()
    with file.open() as lines:
        done = sum(1 for _ in lines)
    mechanic = Mechanic(files.load(files.shipped("car")), effort)
    truth = perturb_rates(mechanic.model, np.random.default_rng(0))
    rng = np.random.default_rng([1, done])
    with file.open("a") as lines:
        for _ in range(done, count):
            print(mechanic.run_job(draw_car(truth, rng)).model_dump_json(), file=lines)


def sample_vehicle(rng) -> Vehicle:
    make, model, engine = rng.integers([12, 6, 2]) + 1
    return Vehicle(
        make=f"Make {make}",
        model=f"Type {model}",
        engine=f"Engine {engine}",
        age_years=rng.integers(2, 25),
        distance_km=rng.integers(20_000, 350_000),
    )


def build_concern_sampler(model: Model) -> Callable[[Job], str]:
    """The sampler gives a training text for a job's last repair, made unique to miss the caches."""
    rng, texts = np.random.default_rng(3), defaultdict(list)
    for example in list_base_texts(model):
        texts[example.faults].append(example.text)

    def sample_concern(job: Job) -> str:
        repairs = tuple(step.repair for step in job.steps if isinstance(step, Repair))
        candidates = texts[repairs[-1:]]
        return f"{rng.choice(candidates)} Tag {rng.integers(10**6)}." if candidates else ""

    return sample_concern


def store_cases(shop: Shop, file: Path, count: int, with_texts: bool = False) -> None:
    live, rng, time = (
        model_versions.get_live_version(shop, "car"),
        np.random.default_rng(2),
        get_current_time(),
    )
    case = {"model_id": live.model_id, "version_id": live.id, "status": "closed"}
    case |= {"created_at": time, "updated_at": time, "closed_at": time}
    step = {"author": "", "created_at": time, "version_number": live.number}
    sample_concern = build_concern_sampler(live.model) if with_texts else lambda _: ""
    with file.open() as lines:
        jobs = enumerate(map(Job.model_validate_json, islice(lines, count)), 1)
        while batch := list(islice(jobs, INSERT_BATCH_SIZE)):
            cases = [
                case | {"id": number, "traits": sample_vehicle(rng), "concern": sample_concern(job)}
                for number, job in batch
            ]
            steps = [
                step | {"case_id": number, "position": position, "step": each}
                for number, job in batch
                for position, each in enumerate(job.steps)
            ]
            with shop.write() as session:
                session.execute(insert(CaseRow.__table__), cases)
                session.execute(insert(StepRow.__table__), steps)


def time_refit(file: Path, count: int, with_texts: bool = False) -> str:
    with tempfile.TemporaryDirectory() as directory, closing(Shop(Path(directory))) as shop:
        initialise_shop(shop)
        store_cases(shop, file, count, with_texts)
        environment = os.environ | {"GARAGE_DATA": directory, "GARAGE_DATABASE_URL": ""}
        started = time.perf_counter()
        process = Popen(
            [GARAGE, "refit", "car", "--force"], env=environment, stdout=DEVNULL, stderr=DEVNULL
        )
        _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        run = refit.get_run(shop, refit.list_runs(shop)[0].id)
    figures = f"{seconds:9.1f}{usage.ru_utime + usage.ru_stime:9.1f}{usage.ru_maxrss / 1024:9.0f}"
    return f"{count:9,}{figures}  {run.message}"


@click.command(help=__doc__)
@click.option("--cases", "sizes", multiple=True, default=[1000, 10_000])
@click.option("--jobs", type=click.Path(path_type=Path), help="Where to keep the worked jobs.")
@click.option("--effort", type=float, help="Use the planner, at this share of its usual work.")
@click.option("--texts", is_flag=True, help="Give each case a description.")
def main(sizes, jobs, effort, texts):
    with tempfile.TemporaryDirectory() as directory:
        jobs = jobs or Path(directory, "jobs.jsonl")
        generate_jobs(jobs, max(sizes), effort)
        time_refit(jobs, 100)  # compiles the kernels, if this is their first use
        print("".join(f"{title:>9}" for title in ("cases", "seconds", "CPU", "MB")))
        for count in sizes:
            print(time_refit(jobs, count, texts), flush=True)


if __name__ == "__main__":
    main()
