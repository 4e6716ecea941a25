"""A pytest plugin that makes every skip a failure: `pytest -p support.no_skips`."""

import pytest


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


def _refuse_skip(report):
    if report.skipped:
        # An expected failure proves no more than a skip, and pytest counts no failure that has this attribute.
        reason = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[-1]
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in this run: {reason.removeprefix('Skipped: ')}"
    return report
