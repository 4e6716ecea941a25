"""Random edits to a workspace, of the kinds that people make between runs."""

import os
import random

import numpy as np
import onnx

from ortsmith.base import files
from ortsmith.base.keys import files_below
from support.caches import flip_a_bit
from support.workspaces import HOST, OTHER, WIDTH

OPERATORS = ("Add", "Mul", "Sub")


class Editor:
    def __init__(self, workspace, seed):
        self.workspace = workspace
        self.random = random.Random(seed)
        self.operators = {}
        self.deck = []
        self.notes = []
        self.add()

    def edit(self):
        """Makes one edit. Every kind comes up once before any comes up again."""
        if not self.deck:
            self.deck = [self.add, self.remove, self.retrain, self.swap_in_older, self.change_external_data]
            self.deck += [self.change_flag, self.change_targets, self.forget_metadata, self.delete_result]
            self.deck += [self.edit_result, self.drop_own_file, self.change_linked_samples]
            self.deck += [self.damage_work_file, self.damage_ledger]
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
        if names := [*self._results(), *hidden]:
            path = results / self.random.choice(names)
            files.remove(doomed := self.random.choice([path, path, path.parent]))
            own = self.workspace.own
            self.workspace.own = {name: own[name] for name in own if not (results / name).is_relative_to(doomed)}
            self.notes = [(path, note) for path, note in self.notes if not path.is_relative_to(doomed)]

    def _results(self):
        return sorted(self.workspace.public_files() - self.workspace.own.keys())

    def _note(self):
        return f"mine {self.random.random()}"

    def edit_result(self):
        if paths := [path for name in self._results() if not (path := self.workspace.results / name).is_symlink()]:
            with (path := self.random.choice(paths)).open("a") as file:
                file.write(note := self._note())
            self.notes.append((path, note))

    def drop_own_file(self):
        folder = self.random.choice([".", "optimized", HOST, f"{OTHER}/models", f"source/{HOST}", "benchmarks"])
        name = os.path.normpath(f"{folder}/{self.random.choice(['.partial-x', 'notes.md', 'mine.ort'])}")
        self.workspace.own[name] = self._note()
        files.write_text(self.workspace.results / name, self.workspace.own[name])

    def change_linked_samples(self):
        """Only the file behind the link changes, once the link is there."""
        folder, models = self.workspace.folder, self.workspace.config["models"]
        tensor = onnx.numpy_helper.from_array(np.full(WIDTH, self.random.random(), np.float32))
        files.write_bytes(folder / "recorded/input_0.pb", tensor.SerializeToString())
        if not (folder / "samples").exists():
            (folder / "samples").mkdir()
            (folder / "samples/test_data_set_0").symlink_to(folder / "recorded")
        if not any("samples" in model for model in models.values()):
            models[self._any_model()]["samples"] = "samples"

    def damage_work_file(self):
        work = self.workspace.results / ".work"
        paths = [path for part in ("models", "runtimes", "stamps", "seen") for path in files_below(work / part)]
        if paths := [path for path in paths if path.stat().st_size]:
            for path in self.random.sample(paths, 2):
                self.random.choice([flip_a_bit, lambda path: path.write_bytes(b"")])(path)

    def damage_ledger(self):
        if paths := sorted(self.workspace.results.glob(".ortsmith/*.json")):
            self.random.choice(paths).write_bytes(b"")

    def assert_edits_are_kept(self):
        kept = b"".join(path.read_bytes() for path in files_below(self.workspace.results / "set-aside"))
        assert [note for _, note in self.notes if note.encode() not in kept] == []
        self.notes.clear()


def check_random_edits(workspace, seed, rounds, edits_per_round):
    editor = Editor(workspace, seed)
    workspace.build()
    for _ in range(rounds):
        print([editor.edit() for _ in range(edits_per_round)])  # shown on failure
        assert "build_runtime" not in workspace.build()
        editor.assert_edits_are_kept()
