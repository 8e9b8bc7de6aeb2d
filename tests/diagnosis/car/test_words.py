import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from garage.diagnosis import files, inference, words
from garage.diagnosis.resolution import resolve_job
from garage.diagnosis.steps import Job, Observe, Repair, Scan, Undo, get_effective_steps
from garage.diagnosis.words.lexicon import FindingPattern, get_lexicon, parse_phrase
from garage.diagnosis.words.matcher import expand_alternatives
from garage.diagnosis.words.pipeline import is_always_possible
from garage.errors import InputError

NO_START, NO_CRANK, CRANKS = "Will not start", "No crank", "Cranks but will not start"
LIGHT, ROUGH = "Check-engine light", "Misfire or rough idle"


@pytest.fixture(scope="module")
def classic():
    return files.load(files.shipped("classic"))


def extract_findings(model, text):
    steps = words.understand(model, text).steps
    return {step.observe: step.state for step in steps if isinstance(step, Observe)}


def extract_scans(model, text):
    return [step.codes for step in words.understand(model, text).steps if isinstance(step, Scan)]


def test_proposal_quotes_its_source_span(car):
    text = "clicks but wont turn over, lights are fine, new battery last week"
    understanding = words.understand(car, text)
    findings = {p.step.observe: (p.step.state, p.words) for p in understanding.understood}
    assert understanding.steps[0] == Observe(observe=NO_CRANK, state="Yes", minutes=0)
    assert findings["Clicking on start"] == ("Yes", "clicks")
    assert findings["Lamps and horn"] == ("Work", "lights are fine")
    assert findings["Battery history"] == ("Replaced", "new battery")


@pytest.mark.parametrize(
    "text",
    [
        "DONT START CEL ON",
        "NO STARTCHECK ENG LIGHT ON",
        "won\u2019t start; check-engine lamp is lit",
        "wont strat, chek engin lite",
        "Customer states vehicle fails to start & MIL on.",
        "nostart\nSES light",
    ],
)
def test_case_abbreviations_typos_and_missing_spaces_are_normalized(car, text):
    assert extract_findings(car, text) == {NO_START: "Yes", LIGHT: "Yes"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no crank no start", {NO_CRANK: "Yes"}),
        ("won't crank or start", {NO_CRANK: "Yes"}),
        ("crank no start", {CRANKS: "Yes"}),
        ("turns over but won't start", {CRANKS: "Yes"}),
        ("no start. nothing.", {NO_CRANK: "Yes"}),
        ("no starting problems", {NO_START: "No"}),
        ("the starter doesn't click", {NO_CRANK: "Yes", "Silence on start": "Yes"}),
        ("hard start hot", {"Hard start": "Yes", "Worse when hot": "Yes"}),
        ("no spark during failure", {"Spark": "Missing"}),
        ("starts then dies", {"Starts then stalls": "Yes"}),
        ("not overheating", {"Overheating": "No"}),
        ("no sign of any misfire", {ROUGH: "No"}),
        ("no thick blue smoke", {"Blue smoke": "No"}),
        ("spark: none", {"Spark": "Missing"}),
        ("has spark", {"Spark": "Present"}),
        ("no spark or injector pulse", {"Spark": "Missing", "Injector pulse": "Missing"}),
        ("spark and compression good", {"Spark": "Present", "Compression": "Normal"}),
        ("jump start, no change", {"Starts with a jump": "No"}),
        ("fob battery dead", {"Key not detected message": "Yes"}),
        ("teeth missing", {"Ring gear teeth": "Fail"}),
        ("misfire follows the coil", {ROUGH: "Yes", "Coil swap": "Fail"}),
        ("miss moved when coils were swapped", {ROUGH: "Yes", "Coil swap": "Fail"}),
        ("cel doesn't light at key on", {"Check-engine light at key-on": "Dark"}),
        ("cranks when the solenoid is jumped", {"Cranks with the solenoid bridged": "Yes"}),
        ("rpm rises spraying carb cleaner at the manifold", {"Spray test at the manifold": "Fail"}),
        ("12 V at the solenoid with the key held", {"Voltage at the solenoid": "Present"}),
        ("coolant temp reads -40", {"Coolant sensor reading": "Fail"}),
        (
            "misfire; unplugging the coil makes no difference",
            {ROUGH: "Yes", "Misfire counted on one cylinder": "Yes"},
        ),
        ("hot in traffic", {"Overheating": "Yes", "Overheats in traffic": "Yes"}),
        ("slow crank; cranks fine cold", {"Slow crank": "Yes", "Worse when hot": "Yes"}),
        ("slow crank after a long drive", {"Slow crank": "Yes", "Worse when hot": "Yes"}),
        ("overheats after a while", {"Overheating": "Yes"}),
        ("misfire; smooths out under load", {ROUGH: "Yes", "Worse under load": "No"}),
        ("hit the starter, no luck", {"Starts after tapping the starter": "No"}),
        ("not sure why it stalls; don't know if I hear the pump", {"Stalls": "Yes"}),
        ("no start without a jump", {NO_START: "Yes", "Starts with a jump": "Yes"}),
        ("bucks on light throttle", {ROUGH: "Yes"}),
        ("cooling fan not working", {"Radiator fan when hot": "Still"}),
        ("no crank in park or neutral", {NO_CRANK: "Yes", "Starts in neutral": "No"}),
        ("stalls after the repair", {"Stalls": "Yes", "Began after recent work": "Yes"}),
        ("battery age unknown", {}),
        ("smoke test showed no leaks", {"Intake smoke test": "Pass"}),
        ("smoke test showed a leak", {"Intake smoke test": "Fail"}),
        ("timing belt recently checked; battery test done", {}),
        ("new plugs; misfire moves around", {ROUGH: "Yes", "Spark plugs history": "Replaced"}),
        (
            "hitting the starter works, otherwise nothing",
            {"Starts after tapping the starter": "Yes"},
        ),
        ("dies for unknown reasons when hot", {"Stalls": "Yes", "Worse when hot": "Yes"}),
        ("no start; gauge reads nothing", {NO_START: "Yes"}),
        ("remote starter installed", {"Accessories were added": "Yes"}),
        ("overheats; in traffic", {"Overheating": "Yes", "Overheats in traffic": "Yes"}),
        ("stalls; in traffic", {"Stalls": "Yes", "Worse at idle": "Yes"}),
        ("in traffic", {}),
        ("still quite small", {}),
    ],
)
def test_negation_and_context_determine_the_state(car, text, expected):
    assert extract_findings(car, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12.5 V off 14.5 V running", {"Resting voltage": "Charged", "Charging voltage": "Normal"}),
        ("12,1v", {"Resting voltage": "Low"}),
        ("14.2 volts", {"Charging voltage": "Normal"}),
        ("the alternator is overcharging", {"Charging voltage": "High"}),
        ("battery 12.1 V with the engine running", {"Charging voltage": "Low"}),
        ("drops to 10.5 V when cranking", {"Cranking voltage": "Normal"}),
        ("fuel pressure 1.5 bar", {"Fuel pressure": "Low"}),
        ("compression 150/150/30/145", {"Compression": "Low"}),
        ("0.6 A draw", {"Key-off draw": "High"}),
        ("12 V at the pump", {"Voltage at the fuel pump": "Present"}),
        ("0 V at the pump", {"Voltage at the fuel pump": "Missing"}),
        ("5 V at the widget", {}),
        ("2009 model with 120000 miles", {}),
    ],
)
def test_number_is_assigned_by_cue_words_and_unit(car, text, expected):
    assert extract_findings(car, text) == expected


def test_measurement_retains_its_reading(car):
    assert words.understand(car, "battery 11.9 V").steps[0].reading == "11.9 V"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fuel pump replaced with no change", {"Fuel pump history": "Replaced"}),
        ("new fuel pump relay", {"Fuel pump relay history": "Replaced"}),
        ("alternater tested ok", {"Alternator history": "Tested good"}),
        ("bad alternator", {"Alternator output test": "Fail"}),
        ("alternator isn't working", {"Alternator history": "Said to be faulty"}),
        ("new battery did not work", {"Battery history": "Replaced"}),
        ("bad starter", {"Starter motor history": "Said to be faulty"}),
        ("intake boot cracked", {"Intake boot inspection": "Fail"}),
        (
            "replaced plugs, wires and MAF",
            dict.fromkeys(
                ["Spark plugs history", "Plug leads history", "Airflow sensor history"], "Replaced"
            ),
        ),
        ("maybe a bad starter", {}),
        ("starter not replaced", {}),
        ("new bilge pump", {}),
    ],
)
def test_part_verdict_maps_to_the_part_history_or_test(car, text, expected):
    assert extract_findings(car, text) == expected


@pytest.mark.parametrize(
    ("phrase", "complaint"),
    [("dies", "Stalls"), ("runs rough", ROUGH), ("loses power", "Loss of power")],
)
@pytest.mark.parametrize(
    "when", ["when hot", "at idle when warm", "uphill when hot", "in traffic on hot days"]
)
def test_circumstance_adds_no_second_complaint(car, phrase, complaint, when):
    findings = extract_findings(car, f"{phrase} {when}")
    assert findings.keys() & car.complaints == {complaint}
    assert findings["Worse when hot"] == "Yes"


def test_replaced_part_has_a_lower_but_nonzero_posterior(car):
    def compute_posterior(text):
        suspects = inference.compute_suspects(car, words.apply_text(car, Job(), text)[0])
        return next(s.probability for s in suspects if s.variable == "Battery")

    assert 0.01 < compute_posterior("no crank, new battery") < compute_posterior("no crank") / 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CEL on, p0301 and P0171/0174", [("P0301", "P0171", "P0174")]),
        ("no idea, P1399", [("P1399",)]),
        ("no wonder P1399", [("P1399",)]),
        ("scanned, no stored codes", [()]),
        ("not scanned", []),
        ("codes not read", []),
        ("no P0300", []),
    ],
)
def test_clean_scan_is_distinguished_from_no_scan(car, text, expected):
    assert extract_scans(car, text) == expected


@pytest.mark.parametrize(
    ("text", "intermittent"),
    [
        ("sometimes no start", True),
        ("stalls at random", True),
        ("no crank on and off", True),
        ("shop could not reproduce", True),
        ("random misfire", False),
        ("not intermittent", False),
    ],
)
def test_intermittency_is_detected(car, text, intermittent):
    job, understanding = words.apply_text(car, Job(), text)
    assert job.intermittent == understanding.intermittent == intermittent


def test_inactive_period_of_an_intermittent_fault_is_ignored(car):
    assert extract_findings(car, "sometimes stalls, otherwise runs fine") == {"Stalls": "Yes"}


def test_unmatched_spans_are_returned_verbatim(car):
    understanding = words.understand(car, "No start. Sunroof <b>whimsy</b>!")
    assert understanding.not_understood == ("Sunroof <b>whimsy</b",)


def test_explicit_step_takes_precedence_over_text(car):
    step = Observe(observe="spark", state="present")
    job, _ = words.apply_text(car, Job(steps=(step,)), "no start, no spark")
    assert [(s.observe, s.state) for s in job.steps] == [(NO_START, "Yes"), ("Spark", "Present")]


def test_observation_after_a_repair_preserves_the_extracted_complaint(car):
    steps = (Repair(repair="Battery"), Observe(observe=NO_START, state="No"))
    job, _ = words.apply_text(car, Job(steps=steps), "no start")
    assert job.steps == (Observe(observe=NO_START, state="Yes", minutes=0), *steps)


def test_undo_index_is_shifted_by_prepended_steps(car):
    steps = (Observe(observe="Spark", state="Missing"), Undo(undo=0))
    job, _ = words.apply_text(car, Job(steps=steps), "no start")
    assert [step.observe for step in get_effective_steps(job.steps).values()] == [NO_START]


def test_extracted_codes_are_merged_into_an_existing_scan(car):
    job, _ = words.apply_text(car, Job(steps=(Scan(codes=("P0171",)),)), "P0301")
    assert job.steps == (Scan(codes=("P0171", "P0301")),)


def test_text_over_the_length_limit_is_rejected(car):
    with pytest.raises(InputError, match="longer than") as error:
        words.understand(car, "x" * (words.MAX_TEXT_LENGTH + 1))
    assert error.value.field == "text"


def test_another_model_uses_its_own_phrases_and_labels(classic):
    findings = extract_findings(classic, "car won't start, headlights dim, spark quality bad")
    assert findings == {"Car Starts": "False", "Headlights": "Dim", "Spark Quality": "Bad"}


def generate_phrase_lists(model):
    phrases = [p for e in model.entries.values() for each in e.phrases.values() for p in each]
    return st.lists(st.sampled_from(phrases), max_size=6).map(", ".join)


@given(data=st.data())
@settings(max_examples=60)
def test_extracted_evidence_is_possible_in_a_model_with_zeros(classic, data):
    job, _ = words.apply_text(classic, Job(), data.draw(generate_phrase_lists(classic)))
    assert inference.compute_suspects(classic, job)


@given(data=st.data())
@settings(max_examples=150)
def test_arbitrary_text_yields_valid_steps(car, data):
    fragments = st.sampled_from(
        ["no", "or", "and", ",", "12.4", "V", "-", "P0301", "0", "psi", "new"]
    )
    segments = st.lists(st.text(max_size=12) | fragments | generate_phrase_lists(car), max_size=10)
    text = " ".join(data.draw(segments))
    job, understanding = words.apply_text(car, Job(), text)
    assert resolve_job(car, job) == job
    assert all(span in text for span in understanding.not_understood)


def test_every_phrase_has_a_content_word_and_requires_existing_findings(car):
    normalizer = get_lexicon(car).normalizer
    for name, entry in car.entries.items():
        for state, phrases in entry.phrases.items():
            for phrase in phrases:
                text, pattern = parse_phrase(phrase, FindingPattern(name, state))
                assert set(pattern.requires) <= car.test_specs.keys(), phrase
                for alternative in expand_alternatives(text):
                    assert set(normalizer.normalize_phrase(alternative)) - {"not"}, phrase


def test_every_observable_variable_has_full_support(car):
    observable = {name for name, entry in car.entries.items() if entry.test or entry.codes}
    assert [name for name in observable if not is_always_possible(car, name)] == []
