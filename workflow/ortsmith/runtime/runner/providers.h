// Adds an execution provider to a session's options, or fails if the library or the device lacks it.
#pragma once

#include "system.h"

// `key` is empty where the provider takes no option.
inline void add_provider(void* library, OrtSessionOptions* options, const char* name, const char* key,
                         const char* value) {
  if (strcmp(name, "NNAPI")) {
    check(ort->SessionOptionsAppendExecutionProvider(options, name, &key, &value, *key ? 1 : 0));
    return;
  }
  void* append = find_symbol(library, "OrtSessionOptionsAppendExecutionProvider_Nnapi");
  if (!append) fail(ORT_NOT_IMPLEMENTED, "this library was built without NNAPI");
  // ONNX Runtime would accept the provider, and give it no node.
  if (!open_library("libneuralnetworks.so", false)) fail(ORT_NOT_IMPLEMENTED, "this device has no NNAPI");
  check(reinterpret_cast<OrtStatus* (*)(OrtSessionOptions*, uint32_t)>(append)(options, 0));
}
