// Loads one model on one ONNX Runtime library, runs it, and records what happened. It judges nothing.
//
// In the working directory it writes `<n>.outputs` for each case and, last of all, `record`.
// With `--carry`, the cases are the steps of one sequence, and warm-ups and runs are passes through all of them.
// A missing record therefore means a crash, whatever exit status a device reports.
#include <sys/stat.h>

#include "carried.h"
#include "process.h"
#include "providers.h"

namespace {

constexpr char kUsage[] =
    "usage: runner LIBRARY MODEL path|memory|mapped THREADS WARMUPS RUNS [--preload LIBRARY]... [--profile]\n"
    "              [--option NAME NUMBER]... [--config KEY VALUE]... [--provider NAME KEY VALUE]\n"
    "              [--custom-ops LIBRARY]... [--no-outputs] [--carry OUTPUT INPUT]... [INPUTS]...\n";

OrtSession* session = nullptr;
int64_t load_ns = 0, first_run_ns = -1;
int64_t input_ns = 0, output_ns = 0;  // Over all cases.
bool keeps_outputs = true;

// Values are those of the C API.
void set_option(OrtSessionOptions* options, const char* name, int value) {
  if (!strcmp(name, "inter_op_threads")) {
    check(ort->SetInterOpNumThreads(options, value));
  } else if (!strcmp(name, "execution_mode")) {
    check(ort->SetSessionExecutionMode(options, (ExecutionMode)value));
  } else if (!strcmp(name, "optimization_level")) {
    check(ort->SetSessionGraphOptimizationLevel(options, (GraphOptimizationLevel)value));
  } else if (!strcmp(name, "memory_pattern")) {
    check(value ? ort->EnableMemPattern(options) : ort->DisableMemPattern(options));
  } else if (!strcmp(name, "cpu_arena")) {
    check(value ? ort->EnableCpuMemArena(options) : ort->DisableCpuMemArena(options));
  } else {
    fail(ORT_INVALID_ARGUMENT, "unknown option");
  }
}

// Never unmapped, as the session may use its weights in place.
void load_mapped(const char* path, const OrtSessionOptions* options) {
  FILE* file = open_file(path, "rb");
  struct stat status;
  if (fstat(fileno(file), &status)) fail(ORT_FAIL, strerror(errno));
  void* model = map_file(file, status.st_size);
  fclose(file);
  check(ort->CreateSessionFromArray(env, model, status.st_size, options, &session));
}

// Returns how many words the setting at `words` has, or 0 if it is none.
int apply_setting(OrtSessionOptions* options, char** words, int left) {
  auto is = [&](const char* name, int count) { return left >= count && !strcmp(words[0], name); };
  if (is("--option", 3)) return set_option(options, words[1], atoi(words[2])), 3;
  if (is("--config", 3)) return check(ort->AddSessionConfigEntry(options, words[1], words[2])), 3;
  if (is("--profile", 1)) return check(ort->EnableProfiling(options, ORT_TSTR("profile"))), 1;
  if (is("--no-outputs", 1)) return keeps_outputs = false, 1;
  if (is("--custom-ops", 2)) {
    snprintf(step, sizeof step, "loading the custom operators");
    return check(ort->RegisterCustomOpsLibrary_V2(options, NativePath(words[1]))), 2;
  }
  if (is("--provider", 4)) {
    snprintf(step, sizeof step, "adding the provider");
    return add_provider(library, options, words[1], words[2], words[3]), 4;
  }
  return 0;
}

void load_model(const char* path, const char* how, const OrtSessionOptions* options) {
  snprintf(step, sizeof step, "loading the model");
  int64_t start = now_ns();
  if (!strcmp(how, "mapped")) {
    load_mapped(path, options);
  } else if (!strcmp(how, "memory")) {
    Reader file(path);
    Array<char> model(file.file_size());
    file.bytes(model.data, model.size);
    check(ort->CreateSessionFromArray(env, model.data, model.size, options, &session));
  } else {
    check(ort->CreateSession(env, NativePath(path), options, &session));
  }
  load_ns = now_ns() - start;
}

NamedValues named_outputs() {
  size_t count;
  check(ort->SessionGetOutputCount(session, &count));
  return NamedValues(count, [](NamedValues& outputs) {
    for (size_t i = 0; i < outputs.names.size; ++i) {
      char* name;
      check(ort->SessionGetOutputName(session, i, allocator, &name));
      outputs.names[i] = strdup(name);
      check(ort->AllocatorFree(allocator, name));
    }
  });
}

NamedValues read_inputs(int number, const char* path) {
  snprintf(step, sizeof step, "running case %d", number);
  int64_t start = now_ns();
  Reader reader(path);
  return NamedValues(reader.header(), [&](NamedValues& inputs) {
    reader.fill(inputs);
    input_ns += now_ns() - start;
  });
}

void write_outputs(int number, const NamedValues& outputs) {
  if (!keeps_outputs) return;
  char name[32];
  snprintf(name, sizeof name, "%d.outputs", number);
  Writer writer(name, outputs.names.size);
  int64_t start = now_ns();
  for (size_t i = 0; i < outputs.names.size; ++i) writer.named(outputs.names[i], outputs.values[i]);
  output_ns += now_ns() - start;
}

int64_t run_once(const char* const* names, OrtValue* const* values, size_t count, NamedValues& outputs) {
  outputs.release_values();
  int64_t start = now_ns();
  check(ort->Run(session, nullptr, names, values, count, outputs.names.data, outputs.names.size, outputs.values.data));
  int64_t elapsed = now_ns() - start;
  if (first_run_ns < 0) first_run_ns = elapsed;
  return elapsed;
}

void run_case(int number, const char* path, int warmups, int runs, int64_t* run_ns) {
  NamedValues inputs = read_inputs(number, path), outputs = named_outputs();
  for (int run = -warmups; run < runs; ++run) {
    int64_t elapsed = run_once(inputs.names.data, inputs.values.data, inputs.names.size, outputs);
    if (run >= 0) run_ns[run] = elapsed;
  }
  write_outputs(number, outputs);
}

// One pass. The time of step `n` goes to `step_ns[n * stride]`.
void run_steps(char** paths, int steps, Carried& carried, bool is_last, int64_t* step_ns, int stride) {
  NamedValues first = read_inputs(0, paths[0]), outputs = named_outputs();
  for (int number = 0; number < steps; ++number) {
    NamedValues own = number ? read_inputs(number, paths[number]) : NamedValues(0);
    Array<const char*> names(carried.count() + own.names.size + first.names.size);
    Array<OrtValue*> values(names.size);
    size_t count = carried.join(own, first, names, values);
    step_ns[(size_t)number * stride] = run_once(names.data, values.data, count, outputs);
    if (is_last) write_outputs(number, outputs);
    carried.take(outputs);
  }
}

void record_success(const Array<int64_t>& run_ns) {
  int64_t resident = memory_bytes("VmRSS:"), peak = memory_bytes("VmHWM:");
  Writer record("record", 8);
  record.numbers("library_ns", &library_ns, 1);
  record.numbers("load_ns", &load_ns, 1);
  record.numbers("input_ns", &input_ns, 1);
  record.numbers("first_run_ns", &first_run_ns, 1);
  record.numbers("output_ns", &output_ns, 1);
  record.numbers("resident_bytes", &resident, 1);
  record.numbers("run_ns", run_ns.data, run_ns.size);
  record.numbers("peak_bytes", &peak, 1);
}

}  // namespace

void release_sessions() {
  if (session) ort->ReleaseSession(session);
}

int run_program(int argc, char** argv) {
  if (argc < 7 || atoi(argv[6]) < 1) {
    fputs(kUsage, stderr);
    return 2;
  }
  const int threads = atoi(argv[4]), warmups = atoi(argv[5]), runs = atoi(argv[6]);
  int next = preload(argc, argv, 7);
  load_library(argv[1]);

  OrtSessionOptions* options;
  check(ort->CreateSessionOptions(&options));
  check(ort->SetIntraOpNumThreads(options, threads));
  while (int used = apply_setting(options, argv + next, argc - next)) next += used;
  load_model(argv[2], argv[3], options);
  ort->ReleaseSessionOptions(options);

  char** const carries = argv + next;
  int carry_count = 0;
  for (; next + 2 < argc && !strcmp(argv[next], "--carry"); next += 3) ++carry_count;

  const int cases = argc - next;
  Array<int64_t> run_ns((size_t)cases * runs);
  if (carry_count && cases) {
    for (int run = -warmups; run < runs; ++run) {
      Carried carried(carries, carry_count, named_outputs());
      run_steps(argv + next, cases, carried, run == runs - 1, &run_ns[run < 0 ? 0 : run], runs);
    }
  } else {
    for (int i = 0; i < cases; ++i) run_case(i, argv[next + i], warmups, runs, &run_ns[(size_t)i * runs]);
  }
  record_success(run_ns);
  release_runtime();
  return 0;
}
