"""The commands that an image's build and health check run."""

from tests.support.commands import Terminal


def test_health_tells_a_ready_service_from_none(terminal, nowhere):
    assert terminal.run("health").stdout == "Ready.\n"
    assert "Cannot reach" in terminal.run("health", "--url", nowhere, status=3).stderr


def test_compile_caches_the_kernels_of_training_and_serving_and_needs_no_home(tmp_path, nowhere):
    terminal = Terminal(tmp_path, nowhere)
    terminal.environment["NUMBA_DEBUG_CACHE"] = "1"
    cached = terminal.run("compile").stdout
    assert all(f"/{module}." in cached for module in ("kernel", "binning", "traversal", "layer"))
    assert not list(tmp_path.iterdir())
