// The owners of handles that ONNX Runtime takes from the Windows Implementation Library.
#pragma once

#include <windows.h>

#include <cstdlib>

#define FAIL_FAST_LAST_ERROR_IF(condition) ((condition) ? std::abort() : (void)0)

namespace wil {

class unique_handle {
 public:
  explicit unique_handle(HANDLE handle = nullptr) : handle_(handle) {}
  unique_handle(const unique_handle&) = delete;
  unique_handle& operator=(const unique_handle&) = delete;
  ~unique_handle() { reset(); }

  HANDLE get() const { return handle_; }
  explicit operator bool() const { return handle_ && handle_ != INVALID_HANDLE_VALUE; }

  void reset(HANDLE handle = nullptr) {
    if (*this) CloseHandle(handle_);
    handle_ = handle;
  }

 private:
  HANDLE handle_;
};

struct unique_hfile : unique_handle {
  explicit unique_hfile(HANDLE handle = INVALID_HANDLE_VALUE) : unique_handle(handle) {}
};

}  // namespace wil
