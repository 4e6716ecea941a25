// Hands out the stock library's API, so that models run. It can only do so if both functions below are linked in.
#include <dlfcn.h>

namespace tiny {
int loader_flags();
const char* entry_name();
}  // namespace tiny

extern "C" const void* OrtGetApiBase() {
  void* stock = dlopen(STOCK_LIBRARY, tiny::loader_flags());
  return reinterpret_cast<const void* (*)()>(dlsym(stock, tiny::entry_name()))();
}
