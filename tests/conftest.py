import pytest

pytest.register_assert_rewrite("tests.support.command", "tests.interop.agreement")
