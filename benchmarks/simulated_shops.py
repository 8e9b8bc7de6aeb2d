"""Shops whose true fault rates differ from the shipped ones, and mechanics to work their cars."""

from dataclasses import replace

import numpy as np

from benchmarks.checklist import Checklist
from garage.bayes import Table
from garage.diagnosis.learning.records import CaseRecord
from garage.diagnosis.model import Model
from garage.diagnosis.prices import Prices
from garage.diagnosis.simulation import choose_planned_action, draw_car, run_episode

PRICES = Prices()


def perturb_rates(model: Model, rng) -> Model:
    """Each root fault's odds are multiplied by e to the power of a standard normal draw."""
    tables = []
    for fault in model.faults:
        variable = model.network[fault]
        if not variable.parents:
            factors = np.full(len(variable.states), np.exp(rng.standard_normal()))
            factors[model.ok_indices[fault]] = 1
            probabilities = variable.as_table().probabilities * factors
            tables.append(Table(fault, variable.states, (), probabilities / probabilities.sum()))
    return replace(model, network=model.network.replace_variables(tables))


class Mechanic:
    """Follows the planner's advice on one model, or with no effort given, the checklist."""

    def __init__(self, model: Model, effort: float | None) -> None:
        self.model, self.effort, self.chosen = model, effort, {}
        self.strategy = choose_planned_action if effort else Checklist(model, PRICES)

    def run_job(self, car):
        return run_episode(self.model, car, self.strategy, PRICES, self.effort, self.chosen)

    def sample_cases(self, truth: Model, count: int, rng) -> list[CaseRecord]:
        return [
            CaseRecord(f"Case {n}", n, self.run_job(draw_car(truth, rng))) for n in range(count)
        ]
