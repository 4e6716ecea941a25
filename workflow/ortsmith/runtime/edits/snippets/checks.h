// A failed check makes one call, where it built a location, a stack trace and a message in place.
// The text keeps the file, the line, the condition and the message.
namespace onnxruntime::outlined {

#define ORTSMITH_COLD gnu::cold, gnu::noinline, clang::minsize

// Scalars and literals travel by value, so that literals of all lengths share one function.
template <typename T>
using Passed = std::conditional_t<std::is_scalar_v<std::decay_t<const T&>>, std::decay_t<const T&>, const T&>;

[[noreturn, ORTSMITH_COLD]] inline void Raise(const char* file, int line, const char* condition,
                                              const std::string& message) {
  OnnxRuntimeException error(CodeLocation(file, line, "", GetStackTrace()), condition, message);
#ifdef ORT_NO_EXCEPTIONS
  PrintFinalMessage(error.what());
  abort();
#else
  throw error;
#endif
}

// The parts of a message, so that each list of argument types costs only the code that fills an array.
struct Part {
  const void* value;
  void (*write)(std::ostringstream&, const void*);
};

template <typename T>
[[clang::minsize]] void WritePart(std::ostringstream& stream, const void* value) {
  ::onnxruntime::detail::MakeStringImpl(stream, *static_cast<const T*>(value));
}

#define ORTSMITH_PARTS {Part{std::addressof(args), &WritePart<std::remove_cv_t<std::remove_reference_t<Args>>>}...}

[[ORTSMITH_COLD]] inline std::string Joined(std::initializer_list<Part> parts) {
  std::ostringstream stream;
  for (const Part& part : parts) part.write(stream, part.value);
  return stream.str();
}

[[noreturn, ORTSMITH_COLD]] inline void RaiseParts(const char* file, int line, const char* condition,
                                                   std::initializer_list<Part> parts) {
  Raise(file, line, condition, Joined(parts));
}

template <typename... Args>
[[noreturn, ORTSMITH_COLD]] void RaiseWith(const char* file, int line, const char* condition, Args... args) {
  RaiseParts(file, line, condition, ORTSMITH_PARTS);
}

template <typename... Args>
[[noreturn, gnu::always_inline]] inline void Fail(const char* file, int line, const char* condition,
                                                  const Args&... args) {
  RaiseWith<Passed<Args>...>(file, line, condition, args...);
}

[[ORTSMITH_COLD]] inline common::Status StatusOfParts(common::StatusCategory category, int code,
                                                      std::initializer_list<Part> parts) {
  return common::Status(category, code, Joined(parts));
}

template <typename... Args>
[[ORTSMITH_COLD]] common::Status StatusWith(common::StatusCategory category, int code, Args... args) {
  return StatusOfParts(category, code, ORTSMITH_PARTS);
}

template <typename... Args>
[[gnu::always_inline]] inline common::Status MakeStatus(common::StatusCategory category, int code,
                                                        const Args&... args) {
  return StatusWith<Passed<Args>...>(category, code, args...);
}

[[ORTSMITH_COLD]] inline common::Status Refusal(const char* file, int line, std::initializer_list<Part> parts) {
  return MakeStatus(common::ONNXRUNTIME, common::FAIL, file, ":", line, " ", Joined(parts));
}

template <typename... Args>
[[ORTSMITH_COLD]] common::Status RefusalWith(const char* file, int line, Args... args) {
  return Refusal(file, line, ORTSMITH_PARTS);
}

template <typename... Args>
[[gnu::always_inline]] inline common::Status Refuse(const char* file, int line, const Args&... args) {
  return RefusalWith<Passed<Args>...>(file, line, args...);
}

}  // namespace onnxruntime::outlined

#define ORTSMITH_FAIL(condition, ...) ::onnxruntime::outlined::Fail(__FILE__, __LINE__, condition, ##__VA_ARGS__)
#define ORTSMITH_STATUS(...) ::onnxruntime::outlined::MakeStatus(__VA_ARGS__)
#define ORTSMITH_REFUSE(...) ::onnxruntime::outlined::Refuse(__FILE__, __LINE__, __VA_ARGS__)

#undef ORT_THROW
#define ORT_THROW(...) ORTSMITH_FAIL(nullptr, ##__VA_ARGS__)

#undef ORT_ENFORCE
#define ORT_ENFORCE(condition, ...)                             \
  do {                                                          \
    if (!(condition)) ORTSMITH_FAIL(#condition, ##__VA_ARGS__); \
  } while (false)

#undef ORT_MAKE_STATUS
#define ORT_MAKE_STATUS(category, code, ...) \
  ORTSMITH_STATUS(::onnxruntime::common::category, ::onnxruntime::common::code, ##__VA_ARGS__)

#undef ORT_RETURN_IF
#define ORT_RETURN_IF(condition, ...)                   \
  do {                                                  \
    if (condition) return ORTSMITH_REFUSE(__VA_ARGS__); \
  } while (false)

// These also reported each error on its way up to the telemetry provider, which these builds leave empty.
#undef ORT_RETURN_IF_ERROR_SESSIONID
#define ORT_RETURN_IF_ERROR_SESSIONID(expr, session_id)         \
  do {                                                          \
    if (auto _status = (expr); !_status.IsOK()) return _status; \
  } while (false)

#undef ORT_THROW_IF_ERROR
#define ORT_THROW_IF_ERROR(expr)                                    \
  do {                                                              \
    if (auto _status = (expr); !_status.IsOK()) ORT_THROW(_status); \
  } while (false)
