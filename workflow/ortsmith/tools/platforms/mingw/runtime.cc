// Parts of the static libstdc++ that do not suit clang's code, or that cost much and give little.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <mutex>

// GCC emulates thread-local storage on Windows and clang does not, so std::call_once needs these from clang.
namespace std {
__thread void* __once_callable;
__thread void (*__once_call)();
extern "C" void __once_proxy() { __once_call(); }
}  // namespace std

// libstdc++'s names the exception's type, and so brings a demangler.
void __gnu_cxx::__verbose_terminate_handler() {
  const char* reason = "terminate was called";
  try {
    if (std::exception_ptr pending = std::current_exception()) std::rethrow_exception(pending);
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {
  }
  std::fputs(reason, stderr);
  std::fputc('\n', stderr);
  std::abort();
}
