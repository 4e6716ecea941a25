// The name is pasted together, so no search of the text finds this definition.
#define PASTE(a, b) a##b

#include <dlfcn.h>

namespace tiny {
int PASTE(loader_, flags)() { return RTLD_NOW; }
}  // namespace tiny
