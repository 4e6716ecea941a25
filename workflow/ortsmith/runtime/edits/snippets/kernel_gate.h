// A kernel's registration, and so the templates it instantiates, is compiled only if
// ORTSMITH_KEEP_<its class> is defined as ORTSMITH_YES, or ORTSMITH_OTHERWISE is redefined as ORTSMITH_EMIT.
#define ORTSMITH_EMIT(...) __VA_ARGS__
#define ORTSMITH_DROP(...)
#define ORTSMITH_OTHERWISE ORTSMITH_DROP
#define ORTSMITH_YES ~, ORTSMITH_EMIT
#define ORTSMITH_SECOND(first, second, ...) second
#define ORTSMITH_CHOOSE(...) ORTSMITH_SECOND(__VA_ARGS__, ORTSMITH_OTHERWISE, ~)
#define ORTSMITH_LOOK_UP(kernel) ORTSMITH_CHOOSE(ORTSMITH_KEEP_##kernel)
#define ORTSMITH_IF_KEPT(kernel) ORTSMITH_LOOK_UP(kernel)
