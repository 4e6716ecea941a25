// What the runner and the trainer share: loading the runtime, measuring, and ending. Include it in one source.
#pragma once

#include <time.h>

#include "values.h"

inline void* library = nullptr;
inline OrtEnv* env = nullptr;
inline char step[64] = "loading the library";
inline int64_t library_ns = 0;

// Each program releases what it has created in `env`.
void release_sessions();

inline int64_t now_ns() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// getrusage's ru_maxrss would start at the parent's peak. Zero where the system does not tell.
inline int64_t memory_bytes(const char* field) {
  long long kib = 0;
  if (FILE* status = fopen("/proc/self/status", "r")) {
    char line[256];
    while (fgets(line, sizeof line, status)) {
      if (!strncmp(line, field, strlen(field))) kib = atoll(line + strlen(field));
    }
    fclose(status);
  }
  return kib * 1024;
}

// Loads the library of each `--preload` from `argv[next]` on, and returns the position after them.
inline int preload(int argc, char** argv, int next) {
  for (; next + 1 < argc && !strcmp(argv[next], "--preload"); next += 2) {
    if (!open_library(argv[next + 1], true)) fail(ORT_FAIL, library_error());
  }
  return next;
}

inline void load_library(const char* path) {
  int64_t start = now_ns();
  library = open_library(path, false);
  void* entry = library ? find_symbol(library, "OrtGetApiBase") : nullptr;
  if (!entry) fail(ORT_FAIL, library_error());
  ort = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)()->GetApi(ORT_API_VERSION);
  if (!ort) fail(ORT_FAIL, "the library is older than its headers");
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "runner", &env));
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  library_ns = now_ns() - start;
}

inline void release_runtime() {
  release_sessions();
#ifndef __ANDROID__  // There, every run also shows that a program can exit with a live OrtEnv.
  if (env) ort->ReleaseEnv(env);
#endif
}

inline void record_failure(int64_t code, const char* text) {
  Writer record("record", 3);
  record.text("error_step", step);
  record.numbers("error_code", &code, 1);
  record.text("error_text", text);
}

void fail(OrtErrorCode code, const char* text) {
  static int failures = 0;  // Writing the record can itself fail.
  fprintf(stderr, "%s: %s\n", step, text);
  if (!failures++) record_failure(code, text);
  release_runtime();
  exit(1);
}
