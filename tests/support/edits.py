"""Random edits to a workspace, of the kinds that people make between runs."""

import os
import random

from ortsmith import files
from support.workspaces import HOST, OTHER

OPERATORS = ("Add", "Mul", "Sub")


class Editor:
    def __init__(self, workspace, seed):
        self.workspace = workspace
        self.random = random.Random(seed)
        self.operators = {}
        self.deck = []
        self.add()

    def edit(self):
        """Makes one edit. Every kind comes up once before any comes up again."""
        if not self.deck:
            self.deck = [self.add, self.remove, self.retrain, self.swap_in_older, self.change_external_data]
            self.deck += [self.change_flag, self.change_targets, self.forget_metadata, self.delete_result]
            self.random.shuffle(self.deck)
        edit = self.deck.pop()
        edit()
        return edit.__name__

    def _any_model(self):
        return self.random.choice(sorted(self.workspace.config["models"]))

    def _train(self, name, external=False):
        return self.workspace.put_model(name, self.operators[name], self.random.randrange(2, 10_000), external)

    def add(self):
        name = f"m{len(self.operators)}"
        self.operators[name] = self.random.choice(OPERATORS)
        self._train(name, external=True)

    def remove(self):
        name = self._any_model()
        del self.workspace.config["models"][name]
        if not self.workspace.config["models"]:
            self.add()

    def retrain(self):
        self._train(self._any_model())

    def swap_in_older(self):
        name = self._any_model()
        self.operators[name] = self.random.choice(OPERATORS)
        os.utime(self._train(name), (1e9, 1e9))

    def change_external_data(self):
        data = [self.workspace.folder / f"models/{name}.data" for name in sorted(self.workspace.config["models"])]
        if name := next((path.stem for path in data if path.exists()), None):
            os.utime(self._train(name, external=True).with_suffix(".data"), (1e9, 1e9))  # the .onnx keeps its bytes
        else:
            self._train(self._any_model(), external=True)

    def change_flag(self):
        build = self.workspace.config.setdefault("build", {})
        flag = self.random.choice(["exceptions", "type_reduction"])
        build[flag] = not build.get(flag, True)

    def change_targets(self):
        config = self.workspace.config
        choices = [each for each in ([HOST], [OTHER], [HOST, OTHER]) if each != config.get("targets", [HOST])]
        config["targets"] = self.random.choice(choices)

    def forget_metadata(self):
        files.remove(self.workspace.folder / ".snakemake")

    def delete_result(self):
        results = self.workspace.results
        hidden = [".work"] if results.exists() else []
        if names := [*sorted(self.workspace.public_files()), *hidden]:
            path = results / self.random.choice(names)
            files.remove(self.random.choice([path, path, path.parent]))


def check_random_edits(workspace, seed, rounds, edits_per_round):
    editor = Editor(workspace, seed)
    workspace.build()
    for _ in range(rounds):
        print([editor.edit() for _ in range(edits_per_round)])  # shown on failure
        assert "build_runtime" not in workspace.build()
