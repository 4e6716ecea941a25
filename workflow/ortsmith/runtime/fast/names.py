"""The parts of a demangled C++ symbol."""

import re
from dataclasses import dataclass

_KERNEL = re.compile(r"k[A-Za-z]+Provider_(\w+?)_(k[A-Za-z]+Domain)_ver(\d+)(?:_(\d+)(?![a-z]))?\w*")
_DOMAINS = {
    "kOnnxDomain": "ai.onnx",
    "kMLDomain": "ai.onnx.ml",
    "kMSDomain": "com.microsoft",
    "kMSNchwcDomain": "com.microsoft.nchwc",
    "kMSInternalNHWCDomain": "com.ms.internal.nhwc",
}


@dataclass(frozen=True)
class Kernel:
    """The kernel that a `BuildKernelCreateInfo` function registers, or one of ours."""

    class_name: str
    operator: str
    label: str
    """Such as `ai.onnx;7-12;Add`."""

    @classmethod
    def registered_by(cls, symbol: str) -> "Kernel | None":
        if own := re.match(r"ortsmith::Register(\w+)\(", symbol):
            return cls(own[1], own[1], f"ortsmith;1-1;{own[1]}")
        match = _KERNEL.search(symbol) if "BuildKernelCreateInfo<" in symbol and symbol.endswith(">()") else None
        if not match:
            return None
        operator, domain, first, last = match.groups()
        return cls(match[0], operator, f"{_DOMAINS.get(domain, domain)};{first}-{last or ''};{operator}")


@dataclass(frozen=True)
class Name:
    scopes: tuple[str, ...]
    """Namespaces and classes, outermost first."""
    last: str
    argument: str
    """The first template argument, if any."""
    types: frozenset[str]
    """Capitalized words, which tell overloads apart."""
    kernel: Kernel | None

    @classmethod
    def of(cls, symbol: str) -> "Name":
        text = re.sub(r"\[abi:\w+\]|\(anonymous namespace\)::", "", symbol)
        text = re.sub(r"(::|_)lts_\d+", "", text)  # Abseil's version, which a macro adds
        text = re.sub(r"^operator (new|delete)", r"std::\1", text)
        text = re.sub(r"\boperator\b(\(\)|[^(]*)", "operator", text)
        head, depth = "", 0
        for character in text:
            if character == "(" and not depth:
                break
            depth += (character == "<") - (character == ">")
            head += character if not depth and character != ">" else ""
        *scopes, last = (head.split() or [""])[-1].split("::")
        if " for " in head:  # a virtual table lies with the class's first virtual function
            scopes, last = [*scopes, last], ""
        argument = re.search(rf"\b{re.escape(last)}<([^,>]+)", text)
        types = frozenset(re.findall(r"\b[A-Z]\w+", text))
        return cls(tuple(scopes), last, argument[1] if argument else "", types, Kernel.registered_by(symbol))

    @property
    def is_standard(self) -> bool:
        return self.scopes[:1] in (("std",), ("__gnu_cxx",), ("__cxxabiv1",)) or (
            not self.scopes and self.last[:1] == "_"
        )
