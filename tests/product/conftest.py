import pytest

from harness.eksact import Eksact


@pytest.fixture(scope="session")
def eksact_on(tmp_path_factory):
    """Aims the command at a sandbox, in a folder of its own."""
    return lambda sandbox: Eksact(tmp_path_factory.mktemp("eksact"), sandbox)


@pytest.fixture
def eksact(eksact_on, sandbox):
    """The command, on an empty account with no control planes."""
    return eksact_on(sandbox)


@pytest.fixture
def offline(tmp_path):
    """The command, with no credentials and nothing to call."""
    return Eksact(tmp_path)
