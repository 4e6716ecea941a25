#include <stddef.h>

extern "C" [[gnu::used, gnu::visibility("hidden")]] void ortsmith_unreachable() { __builtin_trap(); }

// libc++abi demangles only to name an uncaught exception's type, and prints the mangled name if that fails.
extern "C" [[gnu::weak]] char* __cxa_demangle(const char*, char*, size_t*, int* status) {
  if (status) *status = -2;
  return nullptr;
}
