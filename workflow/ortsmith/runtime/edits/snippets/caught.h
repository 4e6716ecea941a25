#ifndef ORT_NO_EXCEPTIONS
namespace OrtApis {
OrtStatus* ORT_API_CALL CreateStatus(OrtErrorCode code, const char* message) NO_EXCEPTION;
}

// The handlers that each function of the C API would repeat. Static, as in WebAssembly only some sources can catch.
[[gnu::noinline]] static inline OrtStatus* OrtsmithCaught() noexcept {
  API_IMPL_BEGIN throw;
  API_IMPL_END
}

#undef API_IMPL_END
#define API_IMPL_END } catch (...) { return OrtsmithCaught(); }
#endif
