"""Another system's build passes those tests of the core that an emulator runs quickly."""

from cross.other import needs_other_python, run_module

# None of them starts a process, which would be outside the emulator.
QUICK = [
    "core/test_arithmetic.py",
    "predict/test_kernel.py",
    "storage/test_released.py::test_it_predicts_as_it_did",
]


@needs_other_python
def test_they_pass():
    summary = run_module("pytest", "-q", "-m", "not slow", *QUICK).splitlines()[-1]
    assert " passed" in summary
    assert " skipped" not in summary
