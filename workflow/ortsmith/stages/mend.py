"""Clears the way for the jobs that make edited, damaged or lost files again."""

import logging

from ortsmith import files
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.publishing import damage, outdated
from ortsmith.publishing.ledger import set_aside

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    clear_stamps(job.done)
    layout = job.layout
    void = damage.void_stamps(layout)
    if unreadable := damage.unreadable_ledgers(layout):
        set_aside(layout, damage.doubtful_files(layout), "no readable record says that ortsmith wrote it")
        for record in (record for ledger in unreadable for record in ledger.records):
            files.remove(record)
    for stamp, ledger in damage.restorable_ledgers(layout).items():
        if stamp in void and not ledger.is_whole():
            if ledger.name in layout.plan.targets:
                outdated.withdraw_shipped(layout, ledger.name)
            ledger.withdraw()
    for stamp in sorted(void):
        log.debug("Void: %s", stamp)
        files.remove(stamp)
