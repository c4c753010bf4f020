import pytest
import support.server


@pytest.fixture(scope="module", autouse=True)
def own_servers_are_clusters():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(support.server, "ON_A_CLUSTER", True)
        yield
