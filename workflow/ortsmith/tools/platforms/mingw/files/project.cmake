# Runs after each project(). Given C++23, ONNX Runtime would use it for one library, with an option that only MSVC has.
list(REMOVE_ITEM CMAKE_CXX_COMPILE_FEATURES cxx_std_23)
set(CMAKE_SHARED_LIBRARY_PREFIX "")
