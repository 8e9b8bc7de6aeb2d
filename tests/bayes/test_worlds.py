import numpy as np
import pytest
from hypothesis import assume, given, settings

from garage.bayes import ImpossibleEvidence, Network, Table
from garage.bayes.rng import resample_weights
from garage.errors import InputError
from tests.bayes import oracle


def convert_to_joint(network, worlds):
    joint = np.zeros(network.sizes)
    joint[tuple(worlds.states.T)] = worlds.weights
    return joint


@settings(max_examples=300)
@given(oracle.draw_query(max_variable_count=7))
def test_with_sufficient_count_the_worlds_are_the_exact_posterior(query):
    network, evidence, likelihoods = query
    expected = oracle.compute_joint(*query)
    assume(expected.any())
    worlds = network.worlds(evidence, likelihoods, count=5000)
    assert len(worlds.weights) == np.count_nonzero(expected)
    assert convert_to_joint(network, worlds) == pytest.approx(expected / expected.sum(), abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_resampled_worlds_are_distinct_and_unbiased(seed):
    network = oracle.sample_network(np.random.default_rng(seed), 7, zeros=0, gates=0.6)
    last = network.variables[network.order[-1]]
    evidence = {last.name: last.states[-1]}
    expected = oracle.compute_joint(network, evidence)
    expected /= expected.sum()
    runs, count, mean = 2000, 12, 0
    for run in range(runs):
        worlds = network.worlds(evidence, count=count, seed=run)
        assert len({row.tobytes() for row in worlds.states}) == len(worlds.states) <= count
        mean += convert_to_joint(network, worlds) / runs
    assert mean.sum() == pytest.approx(1)
    assert (np.abs(mean - expected) <= 5 * np.sqrt(expected / count / runs) + 1e-4).all()


def test_the_same_seed_gives_the_same_worlds():
    network = oracle.sample_network(np.random.default_rng(1), 12, zeros=0)
    first, again, other = (network.worlds(count=20, seed=seed) for seed in (5, 5, 6))
    assert np.array_equal(first.states, again.states)
    assert not np.array_equal(first.states, other.states)


def test_impossible_evidence_has_no_worlds():
    network = Network([Table("A", ("on", "off"), (), [1, 0])])
    with pytest.raises(ImpossibleEvidence, match="A = off"):
        network.worlds({"A": "off"})


@given(oracle.generators)
def test_resampling_keeps_large_weights_and_the_mean_of_small_ones(rng):
    weights = rng.random(30) ** rng.integers(0, 20) * (rng.random(30) > 0.2)
    count, guess, mean = int(rng.integers(1, 30)), rng.random() * rng.integers(2), 0
    offsets = (np.arange(200) + 0.5) / 200
    for offset in offsets:
        kept = weights.copy()
        threshold = resample_weights(kept, count, offset, guess)
        assert np.count_nonzero(kept) == min(count, np.count_nonzero(weights))
        heavy = weights > threshold * (1 + 1e-12)
        assert np.array_equal(kept[heavy], weights[heavy])
        mean += kept / len(offsets)
    assert mean == pytest.approx(weights, abs=threshold / 100 + 1e-12)


@settings(max_examples=200)
@given(oracle.draw_query(max_variable_count=7))
def test_with_sufficient_count_the_filter_is_exact_too(query):
    network, evidence, likelihoods = query
    expected = oracle.compute_joint(*query)
    if not expected.any():
        with pytest.raises(InputError, match="None of 5,000 worlds"):
            network.filtered_worlds(evidence, likelihoods, count=5000)
        return
    worlds = network.filtered_worlds(evidence, likelihoods, count=5000)
    assert convert_to_joint(network, worlds) == pytest.approx(expected / expected.sum(), abs=1e-12)


@pytest.mark.parametrize("method", [Network.worlds, Network.filtered_worlds])
def test_sampled_worlds_keep_variables_of_equal_probability_independent(method):
    coins = [Table(f"Coin{index}", ("heads", "tails"), (), [0.5, 0.5]) for index in range(30)]
    likelihoods = {coin.name: [1, 1] for coin in coins}
    correlations = []
    for seed in range(5):
        states, weights = method(Network(coins), None, likelihoods, count=1000, seed=seed)
        signs = 2.0 * states - 1
        correlations += list(((signs.T * weights) @ signs)[np.triu_indices(len(coins), 1)])
    # Independent draws would give a root mean square of 1000 ** -0.5.
    assert np.sqrt(np.mean(np.square(correlations))) < 2 * 1000**-0.5
