"""Telling the user how far a build is."""

import logging
import time

SECONDS_TO_FIRST_LINE = 20
SECONDS_BETWEEN_LINES = 120
SECONDS_BETWEEN_UPDATES = 1
ENOUGH_TO_ESTIMATE = 0.1

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, target: str) -> None:
        self.target = target
        self.started = self.updated = time.monotonic()
        self.next_line = self.started + SECONDS_TO_FIRST_LINE

    def update(self, done: int, total: int) -> None:
        now = time.monotonic()
        if done and now - self.updated >= SECONDS_BETWEEN_UPDATES:
            self.updated, level = now, logging.DEBUG  # moves the terminal's bar
            if now >= self.next_line and done >= total * ENOUGH_TO_ESTIMATE:
                self.next_line, level = now + SECONDS_BETWEEN_LINES, logging.INFO
            left = (now - self.started) / done * (total - done)
            text = "%s: compiled %d of about %d sources, about %d s to go"
            log.log(level, text, self.target, done, total, left, extra={"progress": done / max(done, total)})
