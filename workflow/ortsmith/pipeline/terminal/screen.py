"""Lines that stay and, on a terminal, bars that move below them. No text is ever read as markup."""

import os
import re

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column
from rich.text import Text

REFRESHES_PER_SECOND = 4


def printable(text: str) -> str:
    """Shows the characters that a terminal would obey."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


class Screen:
    def __init__(self, may_move: bool) -> None:
        self.console = Console(stderr=True, soft_wrap=True)
        self.is_live = may_move and self.console.is_interactive and not os.environ.get("CI")
        self.bars = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=44)),
            BarColumn(20),
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self.console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        self.whole = self.bars.add_task("Planning", total=None)
        if self.is_live:
            self.bars.start()
            self.console.show_cursor()  # a killed run could not give it back

    def say(self, text: str, style: str = "") -> None:
        self.console.print(Text(printable(text), style))

    def add(self, text: str) -> TaskID:
        return self.bars.add_task(" ".join(printable(text).split()), total=None)

    def advance(self, bar: TaskID, share: float) -> None:
        """A bar that is full pulses again, since the link that follows a compile tells no progress."""
        (task,) = (task for task in self.bars.tasks if task.id == bar)
        task.completed, task.total = (share, 1) if share < 1 else (0, None)

    def remove(self, bar: TaskID) -> None:
        self.bars.remove_task(bar)

    def count(self, done: int, total: int) -> None:
        self.bars.update(self.whole, description=f"{done} of {total} steps", completed=done, total=total)

    def refresh(self) -> None:
        if self.is_live:
            self.bars.refresh()

    def stop(self) -> None:
        if self.is_live:
            self.bars.stop()
