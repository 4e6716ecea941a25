"""Element types, as operator configs spell them."""

# By the name that ONNX gives them, as in `tensor(int32)`.
CONFIG_NAMES = {
    "bfloat16": "BFloat16",
    "bool": "bool",
    "double": "double",
    "float": "float",
    "float16": "MLFloat16",
    "float8e4m3fn": "Float8E4M3FN",
    "float8e4m3fnuz": "Float8E4M3FNUZ",
    "float8e5m2": "Float8E5M2",
    "float8e5m2fnuz": "Float8E5M2FNUZ",
    "int16": "int16_t",
    "int32": "int32_t",
    "int64": "int64_t",
    "int8": "int8_t",
    "string": "std::string",
    "uint16": "uint16_t",
    "uint32": "uint32_t",
    "uint64": "uint64_t",
    "uint8": "uint8_t",
}
REDUCIBLE = frozenset(CONFIG_NAMES.values())
# Type reduction does not know these, so an argument that uses one keeps all its types.
PACKED = frozenset({"Int4x2", "UInt4x2"})
# What people write from habit, where the nearest spelling would be another type.
HABITS = CONFIG_NAMES | {"float32": "float", "float64": "double", "half": "MLFloat16", "str": "std::string"}


def is_float8(name: str) -> bool:
    return name.lower().startswith("float8")
