"""ONNX's node tests, run on reduced runtimes."""

from benchmarks.conformance.counts import run

__all__ = ["run"]
