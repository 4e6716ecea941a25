// MinGW-w64 has no TraceLogging, so the library registers no ETW provider and writes no event.
#pragma once

#include <windows.h>

#include <evntprov.h>

inline HRESULT TraceLoggingDoNothing() { return S_OK; }

#define TRACELOGGING_DECLARE_PROVIDER(...) static_assert(true)
#define TRACELOGGING_DEFINE_PROVIDER(...) static_assert(true)
#define TraceLoggingRegisterEx(...) TraceLoggingDoNothing()
#define TraceLoggingUnregister(...) TraceLoggingDoNothing()
#define TraceLoggingProviderEnabled(...) false
#define TraceLoggingWrite(...) ((void)0)
