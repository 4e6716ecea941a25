// Symbols that GCC 8's libstdc++ lacks, in terms of those it has. The static library's would bring
// the string streams, directory traversal and every standard exception with them.
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <new>
#include <sstream>

extern "C" [[noreturn]] void __cxa_throw_bad_array_new_length();

extern "C" [[noreturn]] void _ZSt28__throw_bad_array_new_lengthv() { __cxa_throw_bad_array_new_length(); }

extern "C" void _ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEEC1Ev(void* self) {
  new (self) std::ostringstream(std::ios::out);
}

extern "C" void _ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEEC1Ev(void* self) {
  new (self) std::stringstream(std::ios::out | std::ios::in);
}

// ONNX Runtime catches this failure as a std::exception, and passes its text on.
// Weak, since a full build links the static library's file operations, which include this one.
[[gnu::weak]] std::uintmax_t std::filesystem::file_size(const path& file) {
  struct stat status;
  const int problem = stat(file.c_str(), &status) ? errno : S_ISREG(status.st_mode) ? 0 : EISDIR;
  if (problem) __throw_runtime_error(("cannot get the size of " + file.native() + ": " + strerror(problem)).c_str());
  return status.st_size;
}
