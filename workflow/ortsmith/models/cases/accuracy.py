"""How often a model gives the class that the samples' labels name."""

from dataclasses import dataclass

import numpy as np

from ortsmith.models.cases.values import Tensor, Value, describe


@dataclass
class Accuracy:
    right: int = 0
    total: int = 0
    misfit: str | None = None

    def add(self, output: Value | None, labels: Tensor) -> None:
        """The output holds scores along its last axis, one probability of class 1, or the classes themselves."""
        classes = output
        if isinstance(output, np.ndarray) and output.dtype.kind in "fiu" and output.size > labels.size:
            classes = np.asarray(output.argmax(-1))
        elif isinstance(output, np.ndarray) and output.dtype.kind == "f":
            classes = np.asarray(output > 0.5)
        if isinstance(classes, np.ndarray) and classes.size == labels.size:
            self.right += int(np.count_nonzero(classes.ravel() == labels.ravel()))
            self.total += labels.size
        else:
            self.misfit = f"the first output is {describe(output)}, which does not fit {labels.size} labels"

    @property
    def share(self) -> float | None:
        return self.right / self.total if self.total and not self.misfit else None

    def problem(self, lowest: float | None) -> str | None:
        if lowest is None:
            return None
        if self.share is None:
            return self.misfit or "there is no label to measure the accuracy on"
        found = f"{self.share:.1%} ({self.right} of {self.total} labels)"
        return f"its accuracy is {found}, and the limit is {lowest:.1%}" if self.share < lowest else None
