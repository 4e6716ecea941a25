"""The values of `build.formats` and `build.python_versions`."""

from typing import Literal

Format = Literal["shared", "static", "wheel", "aar"]
PythonVersion = Literal["3.10", "3.11", "3.12", "3.13"]
