"""The option of `make quick`."""

import pytest

_SERVING = {"browser", "cluster", "datax_home", "make_site", "redis_url"}


def pytest_addoption(parser):
    parser.addoption(
        "--no-servers",
        action="store_true",
        help="skip the tests that need a server, a browser or a Syncdeck that is up",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    # Here and not at collection, since many tests ask for their server by a parameter's name.
    name = fixturedef.argname
    if request.config.getoption("no_servers") and (name.endswith("_server") or name in _SERVING):
        skipped = pytest.skip.Exception("--no-servers")
        fixturedef.cached_result = (None, fixturedef.cache_key(request), (skipped, None))
        raise skipped
