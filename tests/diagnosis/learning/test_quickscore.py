from itertools import product

import pytest

from garage.bayes import Network
from garage.diagnosis.learning.dataset import Dataset
from garage.diagnosis.learning.records import CaseRecord
from garage.diagnosis.model import Model
from garage.diagnosis.steps import Job, Observe
from tests.diagnosis.learning.toy_model import DEAD, RATES, STATES, TrueModel, build_gate


def build_layered_model():
    """Smoke and Heat have children. Quickscore is exact on them, since each has one cause."""
    toy = TrueModel({"Pump": 0.1, "Coil": 0.2, "Relay": 0.15}).model
    gates = [
        build_gate("Smoke", {"Coil": 0.5}),
        build_gate("Heat", {"Relay": 0.7}),
        build_gate("Smell", {"Heat": 0.6, "Smoke": 0.3, "Pump": 0.2}, 0.02),
    ]
    entries = {g.name: toy.entries["Hum"].model_copy(update={"name": g.name}) for g in gates}
    return Model(Network([*toy.network.variables, *gates]), toy.entries | entries)


@pytest.mark.parametrize("states", list(product(STATES, repeat=3)))
def test_the_likelihood_and_the_posteriors_equal_exact_inference(states):
    model = build_layered_model()
    evidence = dict(zip(("Hum", "Smoke", "Smell"), states, strict=True))
    steps = DEAD, *(Observe(observe=name, state=state) for name, state in evidence.items())
    evidence[DEAD.observe] = DEAD.state
    data = Dataset(model, [CaseRecord("Case", 0, Job(steps=steps))])
    joint, parameters = data.likelihood.joint, model.network.parameters
    assert [batch.chunk.is_quickscore for batch in joint.batches] == [True]
    [log_likelihood] = joint.compute_log_likelihoods(parameters, data.weights)
    assert log_likelihood == pytest.approx(model.network.log_probability(evidence))
    [posteriors], expected = (
        joint.compute_fault_posteriors(parameters),
        model.network.posteriors(evidence),
    )
    assert posteriors == pytest.approx([expected[fault]["bad"] for fault in RATES], abs=1e-6)
