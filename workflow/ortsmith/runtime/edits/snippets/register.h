// The tail of every kernel registration, once.
namespace onnxruntime::outlined {

[[gnu::cold, gnu::noinline, clang::minsize]] inline KernelCreateInfo Register(
    KernelDefBuilder& builder, const char* name, const char* domain, int first, int last, const char* provider,
    KernelCreatePtrFn create) {
  return KernelCreateInfo(builder.SetName(name).SetDomain(domain).SinceVersion(first, last).Provider(provider).Build(),
                          create);
}

inline KernelDefBuilder& Builder(KernelDefBuilder& builder) { return builder; }
inline KernelDefBuilder& Builder(KernelDefBuilder&& builder) { return builder; }

}  // namespace onnxruntime::outlined
