// Trains one model on one ONNX Runtime library, and records what happened. It judges nothing.
//
// In the working directory it writes `checkpoint`, from which another run can continue, and last of all `record`.
#include "../process.h"
#include "onnxruntime_training_c_api.h"

namespace {

constexpr char kUsage[] =
    "usage: trainer LIBRARY CHECKPOINT TRAINING EVAL OPTIMIZER THREADS LEARNING_RATE STEPS FIRST_STEP\n"
    "               [--preload LIBRARY]... BATCH...\n";
constexpr int kFixedArguments = 10;

const OrtTrainingApi* api = nullptr;
OrtCheckpointState* state = nullptr;
OrtTrainingSession* session = nullptr;

// The file's values, which are in the order that a step takes them.
struct Batch {
  explicit Batch(const char* path) : reader(path), inputs(reader.header()) { reader.fill(inputs); }

  Reader reader;
  NamedValues inputs;
};

void load_session(char** paths, int threads) {
  snprintf(step, sizeof step, "loading the checkpoint");
  api = ort->GetTrainingApi(ORT_API_VERSION);
  if (!api) fail(ORT_NOT_IMPLEMENTED, "the library has no training API");
  check(api->LoadCheckpoint(paths[0], &state));
  snprintf(step, sizeof step, "loading the training graphs");
  OrtSessionOptions* options;
  check(ort->CreateSessionOptions(&options));
  check(ort->SetIntraOpNumThreads(options, threads));
  check(api->CreateTrainingSession(env, options, state, paths[1], paths[2], paths[3], &session));
  ort->ReleaseSessionOptions(options);
}

template <typename Pass>
float loss_of(Pass pass, const Batch& batch) {
  OrtValue* output = nullptr;
  check(pass(session, nullptr, batch.inputs.values.size, batch.inputs.values.data, 1, &output));
  void* data;
  check(ort->GetTensorMutableData(output, &data));
  const float loss = *static_cast<float*>(data);
  ort->ReleaseValue(output);
  return loss;
}

void evaluate(char** batches, Array<float>& losses) {
  snprintf(step, sizeof step, "evaluating");
  for (size_t i = 0; i < losses.size; ++i) losses[i] = loss_of(api->EvalStep, Batch(batches[i]));
}

}  // namespace

void release_sessions() {
  if (session) api->ReleaseTrainingSession(session);
  if (state) api->ReleaseCheckpointState(state);
}

int run_program(int argc, char** argv) {
  const int first_batch = preload(argc, argv, kFixedArguments);
  if (first_batch >= argc || atoi(argv[8]) < 1) {
    fputs(kUsage, stderr);
    return 2;
  }
  char** const batches = argv + first_batch;
  const int batch_count = argc - first_batch, steps = atoi(argv[8]);
  load_library(argv[1]);
  int64_t start = now_ns();
  load_session(argv + 2, atoi(argv[6]));
  const int64_t load_ns = now_ns() - start;
  check(api->SetLearningRate(session, atof(argv[7])));

  Array<float> before(batch_count), losses(steps), after(batch_count);
  Array<int64_t> step_ns(steps);
  evaluate(batches, before);
  int64_t done = atoi(argv[9]);
  for (int i = 0; i < steps; ++i, ++done) {
    snprintf(step, sizeof step, "training step %lld", (long long)done);
    const Batch batch(batches[done % batch_count]);
    check(api->SetSeed(done));  // so that dropout draws the same masks, whichever run takes this step
    start = now_ns();
    losses[i] = loss_of(api->TrainStep, batch);
    check(api->OptimizerStep(session, nullptr));
    check(api->LazyResetGrad(session));
    step_ns[i] = now_ns() - start;
  }
  evaluate(batches, after);

  snprintf(step, sizeof step, "saving the checkpoint");
  check(api->SaveCheckpoint(state, "checkpoint", /* include_optimizer_state */ true));
  {
    const int64_t peak = memory_bytes("VmHWM:");
    Writer record("record", 6);
    record.floats("before", before.data, before.size);
    record.floats("steps", losses.data, losses.size);
    record.floats("after", after.data, after.size);
    record.numbers("load_ns", &load_ns, 1);
    record.numbers("step_ns", step_ns.data, step_ns.size);
    record.numbers("peak_bytes", &peak, 1);
  }
  release_runtime();
  return 0;
}
