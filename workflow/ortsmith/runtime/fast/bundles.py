"""Sources that every library needs, in groups that are each compiled as one text.

Most of a small source's time goes to templates that its neighbours instantiate too. The groups are the same for all
operators, so a new model recompiles none of them. A release may lack some of these sources.
"""

from collections.abc import Callable, Sequence

from ortsmith.runtime.fast.project import Unit

_BUNDLES = (
    {
        "core/framework": "allocation_planner execution_frame execution_steps feeds_fetches_manager node_index_info "
        "ort_value_pattern_planner sequential_executor stream_execution_context utils"
    },
    {
        "core/framework": "graph_partitioner kernel_def_builder kernel_registry kernel_registry_manager "
        "kernel_type_str_resolver prepacked_weights prepacked_weights_container session_state session_state_utils "
        "simple_tensor_allocator tensor_allocator"
    },
    {
        "core/framework": "allocator allocator_utils bfc_arena config_options data_transfer data_transfer_manager "
        "data_types endian_utils error_code ex_lib_loader execution_provider external_data_loader_manager "
        "mldata_type_utils onnxruntime_map_type_info onnxruntime_optional_type_info onnxruntime_sequence_type_info "
        "onnxruntime_typeinfo op_kernel op_kernel_info op_node_proto_helper run_options session_options tensor "
        "tensor_external_data_info tensor_shape tensor_type_and_shape tensorprotoutils"
    },
    {"core/session": "IOBinding environment inference_session"},
    {
        "core/session": "abi_session_options allocator_adapters api_utils custom_ops default_cpu_allocator_c_api "
        "lora_adapters onnxruntime_c_api ort_env provider_registration standalone_op_invoker"
    },
    {"core/graph": "graph graph_flatbuffers_utils graph_viewer model node_attr_utils op_identifier_utils"},
    {
        "core/common": "helper profiler status threadpool",
        "core/common/logging": "capture logging",
        "core/common/logging/sinks": "ostream_sink",
        "core/platform": "env env_time path_lib telemetry",
        "core/platform/logging": "make_platform_default_log_sink",
    },
    {
        "google/protobuf": "arena arenastring generated_enum_util generated_message_util message_lite parse_context "
        "repeated_field repeated_ptr_field wire_format_lite",
        "google/protobuf/io": "coded_stream",
    },
)


def bundles(units: Sequence[Unit], fits: Callable[[Unit], bool]) -> list[tuple[int, ...]]:
    """Positions in `units`. The sources of a bundle have the same flags."""
    found = []
    for folders in _BUNDLES:
        endings = tuple(f"/{folder}/{stem}.cc" for folder, stems in folders.items() for stem in stems.split())
        named = [n for n, unit in enumerate(units) if unit.source.as_posix().endswith(endings) and fits(unit)]
        found.append(tuple(position for position in named if units[position].command == units[named[0]].command))
    return [bundle for bundle in found if len(bundle) > 1]


def joined(units: Sequence[Unit], texts: Sequence[str]) -> str:
    """Messages keep each source's own name and lines."""
    return "".join(f'#line 1 "{unit.source.name}"\n{text}\n' for unit, text in zip(units, texts, strict=True))
