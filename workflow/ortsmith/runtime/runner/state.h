// What the runner holds, and how any part of it gives up.
// Only the C library is used, so the program compiles quickly and needs nothing else on a device.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnxruntime_c_api.h"

inline const OrtApi* ort = nullptr;
inline OrtAllocator* allocator = nullptr;

// Records the error, releases the runtime and exits.
[[noreturn]] void fail(OrtErrorCode code, const char* text);

inline void check(OrtStatus* status) {
  if (status) fail(ort->GetErrorCode(status), ort->GetErrorMessage(status));
}

// A zeroed array of plain values, followed by one more zero so that it can end a string.
template <typename T>
struct Array {
  explicit Array(size_t count) : size(count), data(count < SIZE_MAX ? (T*)calloc(count + 1, sizeof(T)) : nullptr) {
    if (!data) fail(ORT_FAIL, "out of memory");
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { free(data); }

  T& operator[](size_t index) const { return data[index]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }

  const size_t size;
  T* const data;
};
