import pytest

from .project import Project


@pytest.fixture
def project(tmp_path):
    pytest.importorskip("numba")
    return Project(tmp_path)
