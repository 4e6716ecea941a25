// Prints what `dense.ort` makes of 1 to 8, and the errors for a wrong shape and a missing file.
// It exits with the session and its threads alive.
#include <onnxruntime_c_api.h>
#include <cpu_provider_factory.h>
#include <stdio.h>

static const OrtApi* ort;

static void check(OrtStatus* status) {
  if (!status) return;
  puts(ort->GetErrorMessage(status));
  exit(1);
}

static OrtStatus* run(OrtSession* session, int64_t columns, OrtValue** output) {
  static float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
  const int64_t shape[] = {8 / columns, columns};
  const char *input_name = "x", *output_name = "y";
  OrtMemoryInfo* memory;
  OrtValue* input;
  check(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
  check(ort->CreateTensorWithDataAsOrtValue(memory, numbers, sizeof numbers, shape, 2,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  return ort->Run(session, NULL, &input_name, (const OrtValue* const*)&input, 1, &output_name, 1, output);
}

int main(void) {
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession *session, *missing;
  OrtValue *output = NULL, *none = NULL;
  float* values;
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_VERBOSE, "app", &env));
  check(ort->CreateSessionOptions(&options));
  check(OrtSessionOptionsAppendExecutionProvider_CPU(options, 1));
  check(ort->SetIntraOpNumThreads(options, 2));
  check(ort->CreateSession(env, L"mod\u00e8les \u6a21\u578b\\dense.ort", options, &session));
  check(run(session, 4, &output));
  check(ort->GetTensorMutableData(output, (void**)&values));
  for (int i = 0; i < 6; ++i) printf("%g ", values[i]);
  printf("\n%d\n", ort->GetErrorCode(run(session, 2, &none)));
  printf("%s\n", ort->GetErrorMessage(ort->CreateSession(env, L"missing.ort", options, &missing)));
  check(ort->SetIntraOpNumThreads(options, 3));
  check(ort->AddSessionConfigEntry(options, "session.intra_op_thread_affinities", "thrown"));
  printf("%s\n", ort->GetErrorMessage(ort->CreateSession(env, L"mod\u00e8les \u6a21\u578b\\dense.ort", options, &missing)));
  return 0;
}
