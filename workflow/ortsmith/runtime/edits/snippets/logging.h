// A log statement makes one call, where it built and destroyed a location in place.
namespace onnxruntime::outlined {

[[gnu::cold, gnu::noinline, clang::minsize]] inline logging::Capture StartMessage(
    const logging::Logger& logger, logging::Severity severity, const char* category, logging::DataType type,
    const char* file, int line, const char* function) {
  return logging::Capture(logger, severity, category, type, CodeLocation(file, line, function));
}

}  // namespace onnxruntime::outlined

#undef CREATE_MESSAGE
#define CREATE_MESSAGE(logger, severity, category, datatype)                                                      \
  ::onnxruntime::outlined::StartMessage(logger, ::onnxruntime::logging::Severity::k##severity, category, datatype, \
                                        __FILE__, __LINE__, __func__)
