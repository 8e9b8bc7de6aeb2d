"""A stand-in for the planner that costs one inference a job, for runs of many thousand cars.

It scans for codes, then takes the open complaints' causes in order of probability over cost. It
confirms each with its own test where there is one, and replaces it unless that test passes.
"""

from functools import lru_cache

from garage.bayes import NoisyMax
from garage.diagnosis.inference import compute_suspects
from garage.diagnosis.model import SCAN
from garage.diagnosis.simulation.strategies import ESCALATE
from garage.diagnosis.specs import Role
from garage.diagnosis.steps import Job, Scan

MIN_PROBABILITY = 0.001
MIN_SENSITIVITY = 0.7
MAX_OTHER_CAUSES = 3


class Checklist:
    def __init__(self, model, prices) -> None:
        self.model, self.prices = model, prices
        self.tests = {fault: self._find_confirming_test(model, fault) for fault in model.faults}
        self.order = lru_cache(None)(self._rank_faults)

    def __call__(self, timeline, prices, effort):
        steps = timeline.job.steps
        scan = next((n for n, step in enumerate(steps) if isinstance(step, Scan)), None)
        if scan is None:
            return "test", SCAN
        found = {finding.variable: finding.state for finding in timeline.findings}
        causes = set().union(*map(self.model.get_causes, timeline.open_complaints))
        for fault in self.order(steps[: scan + 1]):
            test = self.tests[fault]
            if fault in timeline.repairs or fault not in causes:
                continue
            if test and test not in found:
                return "test", test
            if not test or found[test] != self.model.entries[test].ok_state:
                return "repair", fault
        return ESCALATE

    def _rank_faults(self, steps):
        probabilities = {
            s.variable: s.probability for s in compute_suspects(self.model, Job(steps=steps))
        }
        likely = [fault for fault, p in probabilities.items() if p >= MIN_PROBABILITY]
        return sorted(
            likely, key=lambda fault: self._compute_exclusion_cost(fault) / probabilities[fault]
        )

    def _compute_exclusion_cost(self, fault):
        model, prices = self.model, self.prices
        if test := self.tests[fault]:
            return prices.compute_labor_cost(prices.get_test_minutes(model, test))
        return prices.compute_labor_cost(
            prices.get_repair_minutes(model, fault)
        ) + prices.get_parts_cost(model, fault)

    @staticmethod
    def _find_confirming_test(model, fault):
        if fault in model.test_specs:
            return fault

        def is_confirming(test):
            return (
                isinstance(test, NoisyMax)
                and model.entries[test.name].role is Role.TEST
                and not model.test_specs[test.name].is_history
                and len(test.parents) <= 1 + MAX_OTHER_CAUSES
                and test.links[test.parents.index(fault)][-1, 1:].sum() >= MIN_SENSITIVITY
            )

        tests = filter(is_confirming, (model.network[name] for name in model.children[fault]))
        best = min(tests, key=lambda test: len(test.parents), default=None)
        return best and best.name
