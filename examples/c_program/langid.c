/* Prints the language of each argument. The runtime and the model are both inside the program. */
#include <onnxruntime_c_api.h>
#include <onnxruntime_models.h>
#include <stdio.h>
#include <stdlib.h>

static const OrtApi* ort;

static void check(OrtStatus* status) {
  if (!status) return;
  fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
  exit(1);
}

static void print_language(OrtSession* session, OrtAllocator* allocator, const char* text) {
  const char *input_name = "text", *output_name = "output_label";
  const int64_t shape[] = {1};
  OrtValue *input, *output = NULL;
  check(ort->CreateTensorAsOrtValue(allocator, shape, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING, &input));
  check(ort->FillStringTensor(input, &text, 1));
  check(ort->Run(session, NULL, &input_name, (const OrtValue* const*)&input, 1, &output_name, 1, &output));

  char language[16] = "";
  check(ort->GetStringTensorElement(output, sizeof language - 1, 0, language));
  puts(language);
  ort->ReleaseValue(output);
  ort->ReleaseValue(input);
}

int main(int argc, char** argv) {
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  OrtAllocator* allocator;
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "langid", &env));
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  check(ort->CreateSessionOptions(&options));
  check(ort->CreateSessionFromArray(env, onnxruntime_model_langid, onnxruntime_size_of_langid, options, &session));

  for (int i = 1; i < argc; ++i) print_language(session, allocator, argv[i]);

  ort->ReleaseSession(session);
  ort->ReleaseSessionOptions(options);
  ort->ReleaseEnv(env);
  return 0;
}
