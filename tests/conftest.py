import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("checks")

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
