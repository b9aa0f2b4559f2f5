import pytest

from support.recipes import RecipeFolder


@pytest.fixture
def project(tmp_path, monkeypatch):
    return RecipeFolder(tmp_path, monkeypatch)
