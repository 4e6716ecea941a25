"""Every edit, in the order that they are applied."""

from ortsmith.runtime.edits import (
    dispatch,
    fixes,
    headers,
    in_place,
    kernel_types,
    modes,
    newer,
    own_kernels,
    registrations,
    set_up,
    shared_code,
    weight_files,
    wide_kernels,
)

EDITS = (
    fixes.PAUSE,
    fixes.XNNPACK_FUSIONS,
    fixes.SEPARATED_NODES,
    fixes.XNNPACK_GEMM_FORMS,
    fixes.XNNPACK_GEMM_ROWS,
    fixes.XNNPACK_MATMUL_ROWS,
    own_kernels.REGISTRATION,
    *wide_kernels.WIDE_KERNELS,
    fixes.LATE_THREADS,
    in_place.WEIGHTS_IN_PLACE,
    *newer.NEWER,
    weight_files.WEIGHT_FILES,
    headers.KERNEL_GATE,
    headers.PER_SOURCE_TYPES,
    dispatch.DISPATCH,
    *headers.SHARING,
    registrations.IMPLIED_TYPES,
    registrations.XNNPACK_KERNELS,
    *modes.UNUSED_MODES,
    *kernel_types.UNUSED_TYPES,
    *shared_code.SHARED_CODE,
    *set_up.SMALL_SET_UP,
)
FIXES = tuple(edit for edit in EDITS if edit.is_fix)
