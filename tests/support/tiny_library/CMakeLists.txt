# Laid out like ONNX Runtime's build: a shared library, its kernels, a dependency and a list of exports.
set(TINY_KERNELS onnxruntime_providers CACHE STRING "The name of the kernels' library")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_STANDARD 17)

# The fast engine includes some of ONNX Runtime's headers in every kernel source. Here they are all empty.
foreach(root "${CMAKE_SOURCE_DIR}/../include/onnxruntime" "${CMAKE_SOURCE_DIR}/../onnxruntime")
  file(GLOB_RECURSE headers RELATIVE "${root}" "${root}/core/*.h")
  foreach(header IN LISTS headers)
    file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/include/${header}" "")
  endforeach()
endforeach()
include_directories("${CMAKE_CURRENT_BINARY_DIR}/include")

add_library(dependency STATIC dependency.cc unused.cc)
# Two sources that the fast engine compiles as one.
if(TINY_BUNDLED)
  foreach(name graph model)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/core/graph/${name}.cc")
    file(WRITE "${source}" "int in_${name};\n#ifdef TINY_CLASH\nstatic int shared = 1;\n#endif\n")
    target_sources(dependency PRIVATE "${source}")
  endforeach()
endif()
add_library(${TINY_KERNELS} STATIC kernel.cc)
add_library(onnxruntime SHARED api.cc)
target_compile_definitions(onnxruntime PRIVATE "STOCK_LIBRARY=\"${TINY_STOCK_LIBRARY}\"")
target_link_libraries(onnxruntime PRIVATE ${TINY_KERNELS} dependency dl)
set(exports "${CMAKE_BINARY_DIR}/exports.lds")
add_custom_command(
  OUTPUT "${exports}" COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/exports.lds" "${exports}"
)
target_sources(onnxruntime PRIVATE "${exports}")
target_link_options(onnxruntime PRIVATE "LINKER:--version-script=${exports}" "LINKER:--no-undefined")
set_target_properties(onnxruntime PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
