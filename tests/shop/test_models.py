import gc
import weakref
from contextlib import closing
from dataclasses import replace

import pytest

from garage.diagnosis import classifier, files
from garage.diagnosis.advice import advise
from garage.diagnosis.model import ModelSettings
from garage.diagnosis.prices import Prices
from garage.diagnosis.steps import Job, Observe
from garage.errors import InputError
from garage.shop import cases, model_versions, settings
from garage.shop.additions import upgrades
from garage.shop.database import Shop
from garage.shop.errors import NotFound
from garage.shop.installation import initialise_shop
from tests.shop.lamp import LOW, contents, cure, start


def replace_title(model, title):
    return replace(model, settings=ModelSettings(**vars(model.settings) | {"title": title}))


def refit(shop, name, title):
    parent = model_versions.get_live_version(shop, name)
    with shop.write() as session:
        model_versions.add_refit(
            session, parent, files.to_json(replace_title(parent.model, title)), ""
        )


def test_init_installs_both_models_and_changes_nothing_the_second_time(blank_shop):
    initialise_shop(blank_shop)
    before = contents(blank_shop)
    initialise_shop(blank_shop)
    assert model_versions.list_model_names(blank_shop) == ["car", "classic"]
    assert settings.get_settings(blank_shop).default_model == "car"
    assert contents(blank_shop) == before


def test_init_keeps_a_refit_and_a_shops_own_replacement(shop, lamp):
    refit(shop, "classic", "Refitted")
    model_versions.add_model(shop, "car", lamp)
    initialise_shop(shop)
    assert model_versions.get_live_version(shop, "classic").model.settings.title == "Refitted"
    assert model_versions.get_live_version(shop, "car").model.settings.title == "Lamp"


def test_a_new_release_of_a_shipped_model_goes_live_as_the_new_prior(shop, lamp):
    refit(shop, "classic", "Refitted")
    upgrades.install_shipped_model(shop, "classic", files.to_json(lamp))
    assert (
        model_versions.get_live_version(shop, "classic").number,
        model_versions.get_base_version(shop, "classic").number,
    ) == (3, 3)


def test_another_process_sees_a_new_version_on_its_next_request(shop):
    with closing(Shop.open()) as other:
        assert model_versions.get_live_version(other, "lamp").number == 1
        refit(shop, "lamp", "Second")
        assert model_versions.get_live_version(other, "lamp").model.settings.title == "Second"


def test_refits_keep_the_added_version_as_their_prior(shop):
    refit(shop, "lamp", "Second")
    refit(shop, "lamp", "Third")
    assert model_versions.get_base_version(shop, "lamp").model.settings.title == "Lamp"


def test_rolling_back_moves_the_pointer_and_loses_no_version(shop):
    refit(shop, "lamp", "Second")
    assert model_versions.roll_back(shop, "lamp").number == 1
    assert [(v.number, v.live) for v in model_versions.list_versions(shop, "lamp")] == [
        (2, False),
        (1, True),
    ]
    with pytest.raises(InputError, match="first version"):
        model_versions.roll_back(shop, "lamp")
    with pytest.raises(NotFound, match="no version 7"):
        model_versions.roll_back(shop, "lamp", 7)
    assert model_versions.roll_back(shop, "lamp", 2).model.settings.title == "Second"


def test_a_rollback_returns_to_the_version_that_was_live_before(shop):
    refit(shop, "lamp", "Second")
    assert model_versions.roll_back(shop, "lamp").number == 1
    refit(shop, "lamp", "Third")
    assert model_versions.roll_back(shop, "lamp").number == 1
    for number in (2, 3):
        model_versions.roll_back(shop, "lamp", number)
    assert [model_versions.roll_back(shop, "lamp").number for _ in range(2)] == [2, 1]


def test_adding_the_same_model_again_adds_no_version(shop, lamp):
    assert model_versions.add_model(shop, "LAMP", lamp).number == 1


def test_an_unknown_model_is_named_with_the_known_ones(shop):
    with pytest.raises(InputError, match=r"'lamb'.*'lamp'") as raised:
        model_versions.get_live_version(shop, "lamb")
    assert raised.value.field == "model"


@pytest.mark.parametrize("name", ["", "_", "a/b", "..", "x" * 61])
def test_a_name_that_cannot_stand_in_an_address_is_refused(shop, lamp, name):
    with pytest.raises(InputError, match="name"):
        model_versions.add_model(shop, name, lamp)


def test_each_step_remembers_its_version_and_a_closed_case_keeps_its_own(shop):
    closed, still_open = cure(shop), start(shop)
    refit(shop, "lamp", "Second")
    still_open = cases.append_steps(shop, still_open.id, [LOW])
    assert [entry.version_number for entry in still_open.log] == [1, 2]
    assert still_open.version == 2
    assert cases.get_case_advice(shop, closed).version.number == 1


def test_an_open_case_outlives_the_replacement_of_its_model(shop):
    case = start(shop)
    model_versions.add_model(shop, "lamp", model_versions.get_live_version(shop, "classic").model)
    assert cases.append_steps(shop, case.id, [LOW]).top_suspect == "Battery"


def test_a_model_that_leaves_the_cache_is_freed():
    text = files.to_json(files.load(files.shipped("classic")))

    def use_model(index):
        model = model_versions.preload_model(text + " " * (index + 1))
        job = Job(steps=(Observe(observe="Car Starts", state="False"),))
        advise(model, classifier.read_description(model, job, "dim headlights")[0], Prices())
        return weakref.ref(model)

    entry_count = model_versions.MODEL_CACHE_CAPACITY // model_versions.MIN_CACHE_ENTRY_SIZE
    first, *_ = [use_model(index) for index in range(entry_count + 1)]
    gc.collect()
    assert first() is None
