import csv
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks import real_text
from garage.diagnosis import classifier, files
from garage.diagnosis.classifier import embeddings, encoder, features, ridge, training
from garage.diagnosis.inference import compute_suspects
from garage.diagnosis.steps import Job, Observe
from garage.diagnosis.training_text import TrainingText
from garage.diagnosis.vehicle import Vehicle
from garage.errors import InputError
from garage.shop.additions.definitions import apply_own_faults
from garage.shop.additions.schemas import OwnFault
from garage.shop.diagnoses import InitialFindings
from tests.programs import missing

NO_CRANK_STORY = (
    "My wagon has let me down twice this week. I turn the key and get one heavy clunk from under "
    "the bonnet, nothing turns over, yet the headlights stay perfectly bright. A neighbour hit "
    "something down there with a broom handle and it fired straight up."
)


def get_probabilities(model, text, **fields):
    job, _ = InitialFindings(text=text, **fields).build_job(model, Vehicle())
    return {suspect.variable: suspect.probability for suspect in compute_suspects(model, job)}


@pytest.fixture
def text_encoder():
    return encoder.load_encoder() or missing("needs the text encoder")


def test_kernel_ridge_equals_the_primal_solution():
    texts = ["no start, clicks", "brakes grind", "clicks when turning", "hot brakes", "no heat"]
    targets = np.random.default_rng(0).random((5, 3), np.float32)
    regression, _ = ridge.fit_ridge(texts, np.zeros((5, 0), np.float32), targets, 2.0)
    rows = csr_array(tuple(regression.vectorize([*texts, "brakes click"])))
    matrix = rows[:, np.unique(rows.indices)].toarray().astype(float)
    inputs, query = matrix[:-1], matrix[-1]
    weights = np.linalg.solve(inputs.T @ inputs + 2 * np.eye(len(query)), inputs.T @ targets)
    scores = regression.predict("brakes click", np.zeros(0, np.float32))
    assert scores == pytest.approx(query @ weights, abs=1e-5)
    contributions = regression.attribute_words("brakes click", [0, 1, 2])
    assert contributions.sum(axis=0) == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("base_count", [3, 4])
def test_an_extended_regression_solves_the_whole_system(base_count):
    texts = ["no start, clicks", "brakes grind", "clicks when turning", "hot brakes", "no heat"]
    generator = np.random.default_rng(0)
    targets, vectors = generator.random((5, 3), np.float32), generator.random((5, 4), np.float32)
    is_new_label = np.array([False, True, False])
    base, factor = ridge.fit_ridge(
        texts[:base_count], vectors[:base_count], targets[:base_count, ~is_new_label], 2.0
    )
    extended = ridge.extend_ridge(
        base, factor, texts[base_count:], vectors[base_count:], targets, is_new_label, 2.0
    )
    postings = csr_array(extended.inverted_index[::-1])
    gram = (postings.T @ postings).toarray() + 2 * np.eye(5)
    gram += ridge.EMBEDDING_KERNEL_WEIGHT * (extended.embeddings @ extended.embeddings.T) ** 2
    assert gram @ extended.coefficients == pytest.approx(targets, abs=1e-5)


def test_an_added_fault_is_recognized_without_repeating_the_fit(car, monkeypatch):
    def add_fault(name):
        fault = OwnFault(id=1, name=name, complaints=car.complaints[:1], repair_minutes=30)
        return apply_own_faults(car, (fault,))[0]

    classifier.prepare_classifier(add_fault(f"Fault {uuid4().hex}"))  # restores an evicted factor
    monkeypatch.delattr(training, "fit_ridge")
    name = f"Marten bite in the loom {uuid4().hex[:4]}"
    faults = classifier.predict(add_fault(name), "a marten has bitten the loom").faults
    assert max(faults, key=faults.get) == name


def test_features_ignore_case_accents_and_apostrophes():
    assert features.hash_text("WON'T DÉMARRE") == features.hash_text("wont demarre")


def test_the_encoder_reproduces_the_published_similarities(text_encoder):
    # The figures are those of the sentence-transformers quickstart for this model.
    sentences = [
        "The weather is lovely today.",
        "It's so sunny outside!",
        "He drove to the stadium.",
    ]
    first, second, third = map(text_encoder.encode, sentences)
    similarities = [first @ second, first @ third, second @ third]
    assert similarities == pytest.approx([0.6660, 0.1046, 0.1411], abs=2e-3)


def test_nearly_all_training_texts_have_a_precomputed_embedding(car):
    keys = set(np.load(embeddings.PRECOMPUTED_FILE)["keys"].tolist())
    absent = [e for e in training.list_base_texts(car) if embeddings._hash_text(e.text) not in keys]
    assert len(absent) < 100, "run python -m benchmarks.embed_corpus"


def test_training_labels_are_names_of_the_model(car):
    labels = {n for e in training.list_base_texts(car) for n in (*e.faults, *e.complaints)}
    assert labels == set(training.list_labels(car))


def test_a_configured_encoder_directory_must_hold_the_files(tmp_path, monkeypatch):
    monkeypatch.setenv("GARAGE_ENCODER", str(tmp_path))
    with pytest.raises(InputError, match="GARAGE_ENCODER"):
        encoder.find_encoder_directory()


def test_without_internet_the_download_fails_and_texts_are_still_read(car, tmp_path, monkeypatch):
    def refuse_connection(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(encoder, "_get_download_directory", lambda: tmp_path)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse_connection)
    monkeypatch.setattr(embeddings, "load_encoder", lambda: None)
    messages = []
    encoder.install_encoder(messages.append)
    assert messages[-1] == encoder.MISSING_NOTICE
    embeddings.embed_text.cache_clear()
    try:
        assert "Starter motor" in list(get_probabilities(replace(car), NO_CRANK_STORY))[:2]
    finally:
        embeddings.embed_text.cache_clear()


def test_a_description_gives_way_to_tests(car):
    before = get_probabilities(car, NO_CRANK_STORY)
    assert "Starter motor" in list(before)[:2]
    steps = [Observe(observe="Ground side drop", state="1.4 V")]
    steps.append(Observe(observe="Starter bench test", state="Pass"))
    assert next(iter(get_probabilities(car, NO_CRANK_STORY, steps=steps))) == "Engine ground"


@pytest.mark.parametrize("text", ["check engine light", "wont start", "overheating"])
def test_words_that_only_name_the_complaint_make_no_suspect_likely(car, text):
    assert max(get_probabilities(car, text).values()) < 0.4


def test_a_repeated_statement_does_not_count_twice(car):
    text = "no crank, rapid clicking, starts with a jump. "
    once, twice = get_probabilities(car, text), get_probabilities(car, text * 2)
    assert twice["Battery"] == pytest.approx(once["Battery"], abs=0.12)


@pytest.mark.parametrize("text", ["qzx vbnm", "...", "\ud800", "故障", "x" * 5000])
def test_a_text_without_meaning_gives_no_finding_and_no_likely_suspect(car, text):
    job, interpretation = classifier.read_description(car, Job(), text)
    assert interpretation.understood == ()
    assert compute_suspects(car, job)[0].probability < 0.25


def test_findings_from_a_description_are_marked_unconfirmed(car):
    job, interpretation = classifier.read_description(car, Job(), "no crank, P0562")
    assert [step.from_text for step in job.steps] == [True, True]
    assert not any(step.from_text for step in interpretation.steps)


def test_a_suspect_names_the_words_that_speak_for_it(car):
    text = "the cabin has a musty odour like old socks"
    job, _ = classifier.read_description(car, Job(), text)
    leader = classifier.add_supporting_words(car, compute_suspects(car, job), text)[0]
    assert {"musty", "socks"} & set(leader.words)
    assert "the" not in leader.words


def test_a_makers_code_counts_through_its_description(car):
    report = "Engine Control Module\nFault codes: 1\nP1345 Crankshaft camshaft position correlation"
    described = get_probabilities(car, "", codes=[report])
    assert (
        described["Timing chain"] > 3 * get_probabilities(car, "", codes=["P1999"])["Timing chain"]
    )


def test_a_shops_texts_are_stored_with_its_model_and_teach_its_slang():
    classic = files.load(files.shipped("classic"))
    first, second = classic.faults[:2]
    examples = [TrainingText(text=f"car {n} has the gronks", faults=(first,)) for n in range(5)]
    examples += [TrainingText(text=f"car {n} is all wibbly", faults=(second,)) for n in range(5)]
    assert classifier.predict(classic, "gronks again") is None
    model = files.from_json(files.to_json(replace(classic, training_texts=tuple(examples))))
    probabilities = classifier.predict(model, "gronks again").faults
    assert max(probabilities, key=probabilities.get) == first


def test_similarity_is_a_cosine(car):
    others = ["brakes grind", "grinding brake", "no heat", ""]
    same, close, distant, empty = classifier.compute_similarities(car, "brakes grind", others)
    assert same == pytest.approx(1)
    assert 1 > close > distant >= empty == 0


def test_the_cause_of_a_synthetic_ticket_is_usually_in_the_top_three(car):
    with Path(__file__).with_name("synthetic_tickets.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    hits = [
        set(list(get_probabilities(car, row["text"], codes=row["codes"].split() or None))[:3])
        & set(row["causes"].split(" | "))
        for row in rows
    ]
    assert np.mean(list(map(bool, hits))) >= 0.85


def test_the_cause_of_a_real_description_is_usually_in_the_top_three(car, shared):
    stories = real_text.read_labelled_stories(shared, "dev")
    ranks = [real_text.rank_cause(car, text, faults)[0] for _, text, faults in stories]
    assert np.mean(np.array(ranks) < 3) >= 0.55
