"""Telling the user how far a build is."""

import logging
import time

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, target: str) -> None:
        self.target = target
        self.started = self.shown = time.monotonic()

    def update(self, done: int, total: int) -> None:
        now = time.monotonic()
        if done and now - self.shown >= SECONDS_BETWEEN_LINES:
            self.shown = now
            left = (now - self.started) / done * (total - done)
            log.info("%s: compiled %d of about %d sources, about %d s to go", self.target, done, total, left)
