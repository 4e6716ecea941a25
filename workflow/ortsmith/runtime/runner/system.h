// What differs between POSIX and Windows: paths, libraries and mapped files. Paths are UTF-8 on both.
#pragma once

#include <errno.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <io.h>
#else
#include <dlfcn.h>
#include <sys/mman.h>
#endif

#include "state.h"

#ifdef _WIN32

// A path as the system and ONNX Runtime take it.
struct NativePath {
  explicit NativePath(const char* path) : wide(strlen(path)) {
    MultiByteToWideChar(CP_UTF8, 0, path, -1, wide.data, wide.size + 1);
  }
  operator const wchar_t*() const { return wide.data; }
  Array<wchar_t> wide;
};

inline FILE* open_path(const char* path, const char* mode) { return _wfopen(NativePath(path), NativePath(mode)); }

inline void* open_library(const char* path, bool /*is_global*/) { return LoadLibraryW(NativePath(path)); }

inline void* find_symbol(void* library, const char* name) { return (void*)GetProcAddress((HMODULE)library, name); }

inline const char* library_error() {
  static char text[32];
  snprintf(text, sizeof text, "Windows error %lu", GetLastError());
  return text;
}

inline void* map_file(FILE* file, size_t size) {
  HANDLE mapping = CreateFileMappingW((HANDLE)_get_osfhandle(fileno(file)), nullptr, PAGE_READONLY, 0, 0, nullptr);
  void* start = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : nullptr;
  if (!start) fail(ORT_FAIL, library_error());
  return start;
}

int run_program(int argc, char** argv);

extern "C" int wmain(int argc, wchar_t** wide) {
  Array<char*> argv(argc);
  for (int i = 0; i < argc; ++i) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, nullptr, 0, nullptr, nullptr);
    WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, argv[i] = (char*)malloc(size), size, nullptr, nullptr);
  }
  return run_program(argc, argv.data);
}

#else

using NativePath = const char*;

inline FILE* open_path(const char* path, const char* mode) { return fopen(path, mode); }

inline void* open_library(const char* path, bool is_global) {
  return dlopen(path, RTLD_NOW | (is_global ? RTLD_GLOBAL : RTLD_LOCAL));
}

inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

inline const char* library_error() { return dlerror(); }

inline void* map_file(FILE* file, size_t size) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (start == MAP_FAILED) fail(ORT_FAIL, strerror(errno));
  return start;
}

int run_program(int argc, char** argv);

int main(int argc, char** argv) { return run_program(argc, argv); }

#endif
