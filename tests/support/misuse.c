// Usage: misuse MODEL INPUT OUTPUT DIMENSION...
// Runs a model on float zeros of that shape. Prints `ok`, or the error that the library returned.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnxruntime_c_api.h"

static const OrtApi* ort;

static void check(OrtStatus* status) {
  if (!status) return;
  printf("returned: %s\n", ort->GetErrorMessage(status));
  exit(1);
}

int main(int argc, char** argv) {
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "misuse", &env));
  check(ort->CreateSessionOptions(&options));
  check(ort->CreateSession(env, argv[1], options, &session));

  int64_t shape[8];
  size_t rank = 0, bytes = sizeof(float);
  for (int i = 4; i < argc && rank < 8; ++i) bytes *= shape[rank++] = atoll(argv[i]);
  OrtAllocator* allocator;
  OrtValue *input, *output = NULL;
  void* data;
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  check(ort->CreateTensorAsOrtValue(allocator, shape, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  check(ort->GetTensorMutableData(input, &data));
  memset(data, 0, bytes);

  const char *input_name = argv[2], *output_name = argv[3];
  check(ort->Run(session, NULL, &input_name, (const OrtValue* const*)&input, 1, &output_name, 1, &output));
  puts("ok");
  return 0;
}
