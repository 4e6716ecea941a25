"""Follows a run's jobs, and shows what each says and when its stage is done."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rich.progress import TaskID

from ortsmith.pipeline.terminal.messages import Receiver, mailbox
from ortsmith.pipeline.terminal.screen import REFRESHES_PER_SECOND, Screen
from ortsmith.pipeline.terminal.stages import Stage, counted, duration, stage_of, subject_of
from ortsmith.plan.results import Results


@dataclass(frozen=True)
class Running:
    stage: Stage
    subject: str
    units: int
    log: Path
    bar: TaskID
    started: float = field(default_factory=time.monotonic)

    @property
    def doing(self) -> str:
        return self.stage.doing.format(self.subject)


class Jobs:
    def __init__(self, results: Results, counts: Mapping[str, int], shows_stages: bool) -> None:
        """`counts` has the number of jobs of each rule, and their `total`."""
        self.results = results
        self.shows_stages = shows_stages
        self.screen = Screen(may_move=shows_stages)
        self.screen.count(0, counts["total"])
        self.running: dict[int, Running] = {}
        self.receivers: dict[Path, Receiver] = {}
        self.left = Counter[Stage]()
        for rule, count in counts.items():
            self.left[stage_of(rule)] += count
        self.units = Counter[Stage]()
        self.started: dict[Stage, float] = {}
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        self.listener = threading.Thread(target=self._listen, daemon=True)
        self.listener.start()

    def begin(self, number: int, rule: str, wildcards: Mapping[str, str], logs: list[str]) -> None:
        if logs:  # a rule that only names a goal has none
            stage = stage_of(rule)
            subject, units = subject_of(wildcards, self.results.plan)
            with self.lock:
                job = Running(stage, subject, units, Path(logs[0]), self.screen.add(stage.doing.format(subject)))
                self.running[number] = job
                self.receivers.setdefault(job.log, Receiver(mailbox(self.results, job.log)))
                self.started.setdefault(stage, job.started)

    def succeed(self, number: int) -> None:
        if not (job := self._end(number)):
            return
        stage, subject, started = job.stage, job.subject, job.started
        if stage.unit:
            self.left[stage] -= 1
            self.units[stage] += job.units
            if self.left[stage] > 0:
                return
            subject, started = counted(self.units[stage], stage.unit), self.started[stage]
        if stage.done and self.shows_stages:
            self.screen.say(f"{stage.done.format(subject)} in {duration(time.monotonic() - started)}")

    def fail(self, number: int) -> Running | None:
        job = self._end(number)
        if job and self.shows_stages:
            self.screen.say(f"{job.doing} did not succeed", "red")
        return job

    def stop(self) -> None:
        self.stopped.set()
        self.listener.join()
        for number in list(self.running):
            self._end(number)
        self.screen.stop()

    def _end(self, number: int) -> Running | None:
        with self.lock:
            if job := self.running.pop(number, None):
                self._relay(job)
                self.screen.remove(job.bar)
            return job

    def _listen(self) -> None:
        while not self.stopped.wait(1 / REFRESHES_PER_SECOND):
            with self.lock:
                for job in self.running.values():
                    self._relay(job)
                self.screen.refresh()

    def _relay(self, job: Running) -> None:
        for level, text, progress in self.receivers[job.log].take():
            if progress is not None:
                self.screen.advance(job.bar, progress)
            if level >= logging.INFO and (progress is None or not self.screen.is_live):
                self.screen.say(text, "yellow" if level > logging.INFO else "dim")
