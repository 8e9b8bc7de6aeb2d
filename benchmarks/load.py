"""A real server under load, on loopback, on Linux. The clients share the machine's cores with it.

Any response but a success ends a run with an error.
"""

import fcntl
import json
import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count, islice
from pathlib import Path

import click
import numpy as np
from requests import Session

from benchmarks import traffic
from benchmarks.pages import NAME, PASSWORD
from benchmarks.serving import GARAGE, Client, Server, serving
from garage.diagnosis import files
from garage.diagnosis.model import Model
from garage.diagnosis.simulation import draw_car
from garage.shop import background_warm_up
from garage.shop.auth import users
from garage.shop.database import Shop

STEP_INTERVAL_SECONDS = 5
DESCRIPTION = "cranks but won't start, no fuel pump noise"

cpu_option = click.option("--cpu", is_flag=True, help="Use the workers' CPU time as the clock.")
garage_option = click.option("--garage", default=GARAGE, help="Another install's executable.")


@dataclass(frozen=True)
class Installation:
    """A `garage` executable with a temporary shop."""

    executable: str
    data_directory: Path

    @property
    def environment(self) -> dict[str, str]:
        return {"GARAGE_DATA": str(self.data_directory), "GARAGE_DATABASE_URL": ""}

    def run_command(self, *arguments: str) -> str:
        command = [self.executable, *arguments]
        return subprocess.check_output(command, env=os.environ | self.environment, text=True)

    def import_records(self, row_count: int) -> None:
        file = self.data_directory / "records.csv"
        file.write_bytes(traffic.build_record_sheet(load_model("car"), row_count))
        self.run_command("records", "import", "car", str(file), "--population", "complaints")


@dataclass(frozen=True)
class Deployment:
    installation: Installation
    server: Server
    token: str

    @cached_property
    def worker_pids(self) -> list[int]:
        return self.server.list_worker_pids()

    def create_client(self, cpu: bool = False) -> Client:
        return Client(self.server, self.token, self.get_cpu_time if cpu else time.perf_counter)

    def get_cpu_time(self) -> float:
        """Return the workers' total CPU seconds. The clock ids are `clock_getcpuclockid`'s."""
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self.worker_pids)


@contextmanager
def create_installation(executable: str) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory() as data_directory:
        yield Installation(executable, Path(data_directory))


@contextmanager
def start_deployment(*options: str, executable: str = GARAGE) -> Iterator[Deployment]:
    command = [executable, "serve", "--port", "0", "--no-nightly", *options]
    with (
        create_installation(executable) as installation,
        serving(installation.environment, installation.data_directory / "log", command) as server,
    ):
        token = installation.run_command("token", "create", "benchmark").strip()
        yield Deployment(installation, server, token)


@cache
def load_model(name: str) -> Model:
    return files.load(files.shipped(name))


def measure_request(client: Client, method: str, path: str, body: object = None) -> float:
    start_time = client.elapsed_seconds
    client.send(method, path, body)
    return client.elapsed_seconds - start_time


def print_percentiles(title: str, seconds: Sequence[float]) -> None:
    median, p95, worst = 1000 * np.percentile(seconds, [50, 95, 100])
    click.echo(
        f"{title}: {len(seconds)} timed, median {median:.1f} ms, p95 {p95:.1f}, worst {worst:.1f}"
    )


def run_refit(client: Client, prior_strength: int) -> None:
    """Refit `car` and wait until it is live. A new `prior_strength` gives a new version."""
    run = client.post("/models/car/refits", {"prior_strength": prior_strength, "force": True})
    while not run["finished"]:
        time.sleep(0.2)
        run = client.get(f"/refits/{run['id']}")
    click.echo(f"refit {run['id']}: {run['message']}")


main = click.Group(help=__doc__)


@main.command("command")
@click.option("--repeats", default=5)
@click.option("--text", default=DESCRIPTION)
@click.option("--codes")
@click.argument("other_executables", nargs=-1)
def measure_command(
    repeats: int, text: str, codes: str | None, other_executables: tuple[str, ...]
) -> None:
    """CPU time of a warm `garage diagnose car --text`, for this install and any others."""
    options = ["--text", text, *(["--codes", codes] if codes else [])]
    with ExitStack() as stack:
        executables = GARAGE, *other_executables
        installations = [stack.enter_context(create_installation(each)) for each in executables]
        for installation in installations:
            installation.run_command("init")
        totals = []
        # The installs alternate, so that a change in the machine's load affects them equally.
        for installation in installations * (repeats + 1):
            installation.run_command("diagnose", "car", *options)
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            totals.append(usage.ru_utime + usage.ru_stime)
    seconds = np.diff(totals[len(executables) - 1 :]).reshape(repeats, -1)
    for executable, column in zip(executables, seconds.T, strict=True):
        print_percentiles(executable, column.tolist())


@main.command("classic")
@click.option("--requests", default=3000)
@click.option("--clients", default=8)
@garage_option
def measure_throughput(requests: int, clients: int, garage: str) -> None:
    """Diagnoses a second on `classic`: all different, then 50 of them repeated."""
    distinct = list(islice(traffic.generate_diagnoses("classic", load_model("classic")), requests))
    with start_deployment(executable=garage) as deployment, ThreadPoolExecutor(clients) as pool:

        def send_all(bodies: list[traffic.Json]) -> list[float]:
            with deployment.create_client() as client:
                return [measure_request(client, "POST", "/diagnoses", body) for body in bodies]

        for title, bodies in (
            ("different", distinct),
            ("repeated", distinct[:50] * (requests // 50)),
        ):
            start_time, start_cpu_time = time.perf_counter(), deployment.get_cpu_time()
            batches = pool.map(send_all, [bodies[first::clients] for first in range(clients)])
            seconds = [each for batch in batches for each in batch]
            rate = len(bodies) / (time.perf_counter() - start_time)
            cpu_rate = len(bodies) / (deployment.get_cpu_time() - start_cpu_time)
            print_percentiles(f"{title}, {rate:.0f}/s, {cpu_rate:.0f} per CPU second", seconds)


@main.command("advice")
@click.option("--steps", default=300)
@cpu_option
def measure_advice(steps: int, cpu: bool) -> None:
    """One mechanic on `car`, never pausing: the time to save a step and get the next advice."""
    with start_deployment() as deployment, deployment.create_client(cpu) as client:
        durations = traffic.simulate_mechanic(client, load_model("car"), seed=0)
        print_percentiles("step and advice", list(islice(durations, steps)))


@main.command("bay")
@click.option("--mechanics", default=20)
@click.option("--seconds", default=60)
@click.option("--refit-records", default=0, help="Refit on this many records, back to back.")
def measure_mechanics(mechanics: int, seconds: int, refit_records: int) -> None:
    """Mechanics on `car`, each taking a step at a random moment of every five seconds."""
    with start_deployment() as deployment, ThreadPoolExecutor(mechanics) as pool:
        model = load_model("car")
        rng = np.random.default_rng(0)
        traffic.draw_concern(draw_car(model, rng), rng)  # the clients load their tables untimed
        if refit_records:
            deployment.installation.import_records(refit_records)
        start_time = time.perf_counter()

        def run_mechanic(seed: int) -> list[float]:
            offsets = np.random.default_rng(seed).uniform(size=seconds // STEP_INTERVAL_SECONDS)
            durations = []
            with deployment.create_client() as client:
                steps = traffic.simulate_mechanic(client, model, seed)
                for interval, offset in enumerate(offsets):
                    due_time = start_time + (interval + offset) * STEP_INTERVAL_SECONDS
                    time.sleep(max(0, due_time - time.perf_counter()))
                    durations.append(next(steps))
            return durations

        batches = pool.map(run_mechanic, range(mechanics))
        with deployment.create_client() as client:
            prior_strengths = count(101)
            while refit_records and time.perf_counter() < start_time + seconds:
                run_refit(client, next(prior_strengths))
        print_percentiles("step and advice", [each for batch in batches for each in batch])


@main.command("first-request")
@click.option("--refits", default=3)
@click.option("--refit-records", default=300)
@cpu_option
def measure_first_request(refits: int, refit_records: int, cpu: bool) -> None:
    """The first diagnosis after each refit goes live, and the next with that text."""
    with start_deployment() as deployment, deployment.create_client(cpu) as client:
        deployment.installation.import_records(refit_records)
        bodies = (
            {"model": "car", "text": f"{DESCRIPTION}, ticket {n}", "vehicle": {"age_years": 5 + n}}
            for n in count()
        )
        for prior_strength in range(101, 101 + refits):
            run_refit(client, prior_strength)
            first, *warm = (
                1000 * measure_request(client, "POST", "/diagnoses", body)
                for body in islice(bodies, 6)
            )
            click.echo(f"first {first:.0f} ms, warm median {np.median(warm):.0f} ms")


@main.command("samplers")
@click.option("--refits", default=2)
@cpu_option
def measure_sampler_page(refits: int, cpu: bool) -> None:
    """The first view of each version's sampler plot after the warm-up, and the next five."""
    with start_deployment() as deployment, deployment.create_client(cpu) as client:
        deployment.installation.import_records(300)
        session = sign_in_owner(deployment)
        lock_file = deployment.installation.data_directory / background_warm_up.LOCK_FILE
        for index, name in enumerate(["classic", *["car"] * (refits + 1)]):
            if index > 1:
                run_refit(client, 100 + index)
            start_time = time.perf_counter()
            time.sleep(2 * background_warm_up.POLL_SECONDS)
            with lock_file.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
            waited = time.perf_counter() - start_time
            url = f"{deployment.server.address}/models/{name}"
            session.get(url).raise_for_status()  # the page that links to the plot
            times = [client.clock()]
            for _ in range(6):
                session.get(f"{url}/samplers").raise_for_status()
                times.append(client.clock())
            first, *warm = 1000 * np.diff(times)
            click.echo(
                f"{name} after {waited:.0f} s: first {first:.1f} ms, warm {np.median(warm):.1f} ms"
            )


def sign_in_owner(deployment: Deployment) -> Session:
    with closing(Shop(deployment.installation.data_directory)) as shop:
        users.add_user(shop, NAME, PASSWORD, "owner")
    session, url = Session(), f"{deployment.server.address}/sign-in"
    (token,) = re.findall(r'name="csrf_token"[^>]* value="([^"]+)"', session.get(url).text)
    fields = {"name": NAME, "password": PASSWORD, "csrf_token": token}
    session.post(url, fields).raise_for_status()
    return session


@main.command("memory")
@click.option("--requests", default=10_000)
@click.option("--clients", default=4)
def measure_memory(requests: int, clients: int) -> None:
    """One worker's memory. In 10 requests: 2 for a step on `car`, 4 diagnoses, 4 reads."""
    with start_deployment("--workers", "1") as deployment, ThreadPoolExecutor(clients) as pool:

        def generate_batches(seed: int) -> Iterator[None]:
            client = deployment.create_client()
            bodies = traffic.generate_diagnoses("classic", load_model("classic"), seed)
            for _ in traffic.simulate_mechanic(client, load_model("car"), seed):
                for body in islice(bodies, 4):
                    client.send("POST", "/diagnoses", body)
                    client.send("GET", "/cases/1")
                yield

        generators = list(map(generate_batches, range(clients)))
        round_count = -(-requests // (10 * clients))
        for completed in range(1, round_count + 1):
            list(pool.map(next, generators))
            if completed == round_count or completed % max(round_count // 10, 1) == 0:
                status = Path(f"/proc/{deployment.worker_pids[0]}/status").read_text()
                kilobytes = re.findall(r"(VmHWM|VmRSS|RssAnon):\s*(\d+)", status)
                sizes = ", ".join(f"{name} {int(size) // 1024} MB" for name, size in kilobytes)
                click.echo(f"{completed * 10 * clients:,} requests: {sizes}")


@main.command("endpoints")
@click.option("--repeats", default=200)
@cpu_option
def measure_endpoints(repeats: int, cpu: bool) -> None:
    """The cost of requests whose advice is cached."""
    with start_deployment() as deployment, deployment.create_client(cpu) as client:
        diagnosis = next(traffic.generate_diagnoses("classic", load_model("classic")))
        for method, path, body in [
            ("POST", "/diagnoses", diagnosis),
            ("POST", "/diagnoses", {"model": "car", "text": DESCRIPTION}),
            ("POST", "/cases", {"model": "classic", "steps": diagnosis["steps"]}),
            ("POST", "/cases/1/steps", diagnosis["steps"][0]),
            ("GET", "/cases/2", None),
            ("GET", "/cases/2/advice", None),
            ("GET", "/cases?limit=50", None),
            ("GET", "/models/car", None),
            ("POST", "/models/classic/queries", {}),
            ("GET", "/statistics", None),
        ]:
            seconds = [measure_request(client, method, path, body) for _ in range(repeats)]
            print_percentiles(f"{method} {path} {json.dumps(body)[:18] if body else ''}", seconds)


if __name__ == "__main__":
    main()
