// A message is a code: a hash of its file's name, and its line. `ortsmith decode` turns it back.
#include <cstdio>

namespace onnxruntime::outlined {

constexpr uint32_t CodeOf(const char* file, uint32_t line) {
  uint32_t hash = 0;
  for (; *file; ++file) hash = hash * 131 + static_cast<unsigned char>(*file);
  return hash % 262139 << 14 | line % 16384;
}

constexpr bool Mentions(const char* text, const char* word) {
  for (; *text; ++text) {
    int same = 0;
    while (word[same] && word[same] == text[same]) ++same;
    if (!word[same]) return true;
  }
  return false;
}

// Such a message holds another one, whose code would be lost with it.
constexpr bool Wraps(const char* arguments) {
  return Mentions(arguments, "what()") || Mentions(arguments, "ErrorMessage") || Mentions(arguments, "status");
}

[[ORTSMITH_COLD]] inline std::string Spelled(uint32_t code) {
  char text[12];
  snprintf(text, sizeof text, "[E%08x]", static_cast<unsigned>(code));
  return text;
}

[[noreturn, ORTSMITH_COLD]] inline void RaiseCode(uint32_t code) { Raise("", 0, nullptr, Spelled(code)); }

[[ORTSMITH_COLD]] inline common::Status CodedStatus(uint32_t code, common::StatusCategory category, int kind) {
  return common::Status(category, kind, Spelled(code));
}

[[ORTSMITH_COLD]] inline common::Status CodedRefusal(uint32_t code) {
  return CodedStatus(code, common::ONNXRUNTIME, common::FAIL);
}

}  // namespace onnxruntime::outlined

#define ORTSMITH_CODE (std::integral_constant<uint32_t, ::onnxruntime::outlined::CodeOf(__FILE__, __LINE__)>::value)
#define ORTSMITH_WRAPS(...) (std::bool_constant<::onnxruntime::outlined::Wraps(#__VA_ARGS__)>::value)

#undef ORTSMITH_FAIL
#define ORTSMITH_FAIL(condition, ...)                                                             \
  (ORTSMITH_WRAPS(__VA_ARGS__) ? ::onnxruntime::outlined::Fail("", 0, nullptr, ##__VA_ARGS__) \
                               : ::onnxruntime::outlined::RaiseCode(ORTSMITH_CODE))

#undef ORTSMITH_STATUS
#define ORTSMITH_STATUS(category, code, ...)                                                          \
  (ORTSMITH_WRAPS(__VA_ARGS__) ? ::onnxruntime::outlined::MakeStatus(category, code, ##__VA_ARGS__) \
                               : ::onnxruntime::outlined::CodedStatus(ORTSMITH_CODE, category, code))

#undef ORTSMITH_REFUSE
#define ORTSMITH_REFUSE(...)                                                         \
  (ORTSMITH_WRAPS(__VA_ARGS__) ? ::onnxruntime::outlined::Refuse("", 0, __VA_ARGS__) \
                               : ::onnxruntime::outlined::CodedRefusal(ORTSMITH_CODE))
