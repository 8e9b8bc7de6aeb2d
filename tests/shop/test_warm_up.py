import threading
from dataclasses import replace

import pytest

from garage import jit
from garage.shop import background_warm_up, model_versions, sampler_comparisons, warm_up


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "find_cache_directory", lambda: tmp_path / "cache")


def test_compiling_processes_run_until_they_have_succeeded_once(shop, empty_cache, monkeypatch):
    calls = []

    def compile_in_processes(*_):
        calls.append(None)
        if len(calls) == 1:
            raise ChildProcessError

    monkeypatch.setattr(warm_up, "_compile_in_processes", compile_in_processes)
    for _ in range(3):
        warm_up.compile_kernels(shop, print)
    assert len(calls) == 2


def test_each_new_live_version_starts_the_background_process(shop, lamp, monkeypatch):
    runs, has_run = [], threading.Semaphore(0)

    def record_run(_, digests):
        runs.append(digests)
        has_run.release()

    monkeypatch.setattr(background_warm_up, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(background_warm_up, "_run_process_once", record_run)
    stop = background_warm_up.start_background_warm_up(shop)
    assert has_run.acquire(timeout=60)
    changed = replace(lamp, settings=lamp.settings.model_copy(update={"title": "Changed"}))
    version = model_versions.add_model(shop, "lamp", changed)
    assert has_run.acquire(timeout=60)
    stop.set()
    assert [version.digest in digests for digests in runs] == [False, True]


@pytest.mark.slow
def test_the_background_process_stores_each_comparison(shop, empty_cache, monkeypatch):
    background_warm_up._run_warm_up()
    monkeypatch.delattr(sampler_comparisons, "compare")
    for name in model_versions.list_model_names(shop):
        version = model_versions.get_live_version(shop, name)
        assert len(sampler_comparisons.get_comparison(version).curves) == 4
