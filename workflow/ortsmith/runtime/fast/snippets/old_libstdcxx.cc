// Symbols that GCC 8's libstdc++ lacks, in terms of those it has. The static library's would bring
// the string streams and every standard exception with them.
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
