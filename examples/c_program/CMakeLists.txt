# Needs `formats: [static]` and `embed_models: true` under `build`. Then:
#   cmake -S examples/c_program -B build -DCMAKE_PREFIX_PATH="$PWD/results/linux-x86_64" && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(langid C)

find_package(onnxruntime 1.21 REQUIRED)
add_executable(langid langid.c)
target_link_libraries(langid PRIVATE onnxruntime::static onnxruntime::model_langid)
