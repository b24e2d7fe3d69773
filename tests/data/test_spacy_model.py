"""Fetching spaCy's model, from a local server."""

import zipfile

import pytest
from hub import local_hub

from alsonet.common.errors import InputError
from alsonet.data import tagging
from alsonet.data.tagging import NAME, RELEASE, find_spacy_model


def test_it_is_fetched_once_and_a_failure_is_not_remembered(tmp_path, monkeypatch):
    monkeypatch.setattr(tagging, "find_spec", lambda _: None)
    monkeypatch.setattr(tagging, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setenv("PATH", "")  # and so no conda
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with local_hub(lambda _: (tmp_path / "model.whl", "")) as server:
        monkeypatch.setattr(tagging, "WHEEL", f"{server['HF_ENDPOINT']}/model.whl")
        with pytest.raises(InputError, match=r"model\.whl: cannot be downloaded"):
            find_spacy_model()
        with zipfile.ZipFile(tmp_path / "model.whl", "w") as wheel:
            wheel.writestr(f"{NAME}/{RELEASE}/meta.json", "{}")
        find_spacy_model()
    assert (find_spacy_model() / "meta.json").read_text() == "{}"
