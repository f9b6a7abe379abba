import pytest
from support.models import small_model


@pytest.fixture(scope="package")
def model_path(tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("model")).model
