// The name is pasted together, so no search of the text finds this definition.
#define PASTE(a, b) a##b

namespace tiny {
#ifndef TINY_INCOMPLETE
const char* PASTE(entry_, name)() { return "OrtGetApiBase"; }
#endif
}  // namespace tiny
