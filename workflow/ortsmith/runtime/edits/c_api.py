"""Which functions of the C API a trimmed library keeps."""

import re
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.build import BuildSettings
from ortsmith.config.targets import Target
from ortsmith.plan.requirement import Features
from ortsmith.runtime.edits.edit import read_source
from ortsmith.tools.sources.tree import API

LOADING = (
    r"CreateEnv(WithCustomLogger)?|SetLanguageProjection|(En|Dis)ableTelemetryEvents|CreateSession(FromArray)?"
    r"|SessionGet(In|Out)put(Count|Name|TypeInfo)"
)
OPTIONS = (
    r"(Create|Clone)SessionOptions|SetSession\w+|SetInt(ra|er)OpNumThreads|AddSessionConfigEntry"
    r"|(En|Dis)able(MemPattern|CpuMemArena|Profiling)|SessionEndProfiling"
)
RUNNING = r"Run|CreateRunOptions|RunOptions(Set|Unset)Terminate|AddRunConfigEntry"
VALUES = (
    r"Create(Cpu)?MemoryInfo|GetAllocatorWithDefaultOptions|Allocator(Alloc|Free)|CreateTensor(WithData)?AsOrtValue"
    r"|CreateValue|GetValue(Count|Type)?|HasValue|IsTensor|\w+StringTensor\w*|GetTypeInfo|GetOnnxTypeFromTypeInfo"
    r"|GetTensor((Mutable)?Data|ElementType|ShapeElementCount|TypeAndShape)|Get(Symbolic)?Dimensions(Count)?"
    r"|CastTypeInfoTo\w+|GetMap(Key|Value)Type|GetSequenceElementType|GetOptionalContainedTypeInfo"
)
CUSTOM_OPERATORS = r"\w*CustomOp\w*|Kernel\w+|CopyKernelInfo|Logger_\w+|ShapeInferContext_\w+|ReadOpAttr|MemoryInfo\w+"
PROVIDERS = r"SessionOptionsAppendExecutionProvider|GetAvailableProviders|ReleaseAvailableProviders"
PROFILING = ("EnableProfiling", "SessionEndProfiling", "SessionGetProfilingStartTimeNs")
JAVA = "java/src/main/native/*.c"
JAVASCRIPT = "onnxruntime/wasm/api.cc"

_RETURNS_STATUS = re.compile(r"\bORT_API2_STATUS\(\s*(\w+),")
_TABLE = re.compile(r"^struct OrtApi \{\n.*?^\};", re.MULTILINE | re.DOTALL)


def trimmed_functions(root: Path, settings: BuildSettings, target: Target, features: Features) -> list[str]:
    """A function with no status has no way to say that it is gone, so it always stays."""
    table = "".join(_TABLE.findall(read_source(root / API / "onnxruntime_c_api.h")))
    functions = set(_RETURNS_STATUS.findall(table))
    for name in settings.keep_functions:
        if not re.search(rf"[(*] ?{name}[,)]", table):
            raise OrtsmithError(f"build.keep_functions: `OrtApi` has no `{name}`.{did_you_mean(name, functions)}")
    trimmed = set(PROFILING) if "profiling" in settings.trimmed else set()
    if "api" in settings.trimmed:
        groups = [LOADING, OPTIONS, RUNNING, VALUES]
        groups += [CUSTOM_OPERATORS] * features.custom_ops + [PROVIDERS] * bool(features.providers)
        bindings = [JAVA] * ("aar" in settings.formats and target.system == "android")
        bindings += [JAVASCRIPT] * (target.binary == "wasm")
        called = re.findall(r"\w+", "".join(read_source(path) for each in bindings for path in root.glob(each)))
        unneeded = {name for name in functions if not re.fullmatch("|".join(groups), name)}
        trimmed |= unneeded.difference(called, settings.keep_functions)
    return sorted(trimmed & functions)
