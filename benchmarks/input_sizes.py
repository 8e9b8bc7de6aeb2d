"""The CPU time of one diagnosis on `car` through the API, as each kind of input grows."""

from collections.abc import Iterator
from random import Random

import click

from benchmarks.load import load_model, measure_request, start_deployment
from benchmarks.traffic import Json
from garage.diagnosis.classifier.training import list_base_texts
from garage.diagnosis.model import Model
from garage.diagnosis.specs import Role

# It has many causes and tests, so that its jobs are wide.
COMPLAINT = "Cranks but will not start"


def generate_requests(model: Model, rng: Random) -> Iterator[tuple[str, Json]]:
    """Yield a title and a request body for each kind and size of input. All are synthetic."""

    def observe_abnormal(name: str) -> Json:
        return {"observe": name, "state": model.get_abnormal_states(name)[0]}

    def observe_normal(name: str) -> Json:
        return {"observe": name, "state": model.entries[name].ok_state}

    complaint, causes = observe_abnormal(COMPLAINT), model.get_causes(COMPLAINT)
    tests = [name for name in model.list_by_role(Role.TEST) if model.get_causes(name) & causes]
    repairs = [name for name in sorted(causes) if model.entries[name].repair]
    texts = [example.text for example in list_base_texts(model)]
    for length in 50, 1000, 5000:
        yield f"{length} characters", {"text": ". ".join(rng.sample(texts, 200))[:length]}
    for count in 1, 20, 200:
        yield f"{count} codes", {"codes": rng.sample(list(model.code_variables), count)}
    for count in 3, 20, 60:
        steps = list(map(observe_abnormal, rng.sample(model.complaints, count)))
        yield f"{count} complaints", {"steps": steps}
        for result, observe in ("passed", observe_normal), ("failed", observe_abnormal):
            steps = [complaint, *map(observe, rng.sample(tests, count))]
            yield f"{count} {result} tests", {"steps": steps}
        steps = [complaint]
        for fault in rng.sample(repairs, count):
            steps += [{"repair": fault}, complaint]
        yield f"{count} failed repairs", {"steps": steps}


@click.command(help=__doc__)
@click.option("--seed", default=0)
def main(seed: int) -> None:
    with start_deployment() as deployment, deployment.create_client(cpu=True) as client:
        for title, body in generate_requests(load_model("car"), Random(seed)):
            seconds = measure_request(client, "POST", "/diagnoses", {"model": "car", **body})
            click.echo(f"{title}: {1000 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
