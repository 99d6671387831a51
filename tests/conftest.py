import gc
from contextlib import ExitStack

import pytest

from harness.charts import Charts, helm_path
from harness.sandbox import Sandbox
from harness.scheduling import switch_seldom

# botocore's API models are millions of objects, which the default thresholds have the collector walk again and again.
gc.set_threshold(50_000)
switch_seldom()


def sandbox_factory(tmp_path_factory):
    with ExitStack() as running:
        yield lambda **options: running.enter_context(Sandbox(tmp_path_factory.mktemp("sandbox"), **options))


@pytest.fixture
def start_sandbox(tmp_path_factory):
    """Starts sandboxes, with the options of `Sandbox`, that stop when the test ends."""
    yield from sandbox_factory(tmp_path_factory)


@pytest.fixture(scope="module")
def start_module_sandbox(tmp_path_factory):
    """The same, for sandboxes that a module's tests share."""
    yield from sandbox_factory(tmp_path_factory)


@pytest.fixture
def sandbox(start_sandbox):
    """An empty account with no control planes."""
    return start_sandbox(seed=1)


@pytest.fixture(scope="session")
def helm():
    """The path of helm, which is installed if need be."""
    return helm_path()


@pytest.fixture(scope="module")
def charts(helm):
    """A chart repository and registry on loopback, empty until `charts.publish(NAME, VERSION)`."""
    with Charts() as served:
        yield served
