import pytest


@pytest.fixture(scope="module")
def quick_compiling():
    """Tiny models take longer to optimise than to sample."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
