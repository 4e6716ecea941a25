// libstdc++ reads and writes numbers with MinGW's own routines, which would be linked in. The system's do the same.
// They know no 80-bit numbers, and ONNX Runtime streams none. MinGW's headers would lead back here, so none is read.
extern "C" {
double strtod(const char*, char**);
float strtof(const char*, char**);
int vsnprintf(char*, __SIZE_TYPE__, const char*, __builtin_va_list);
int vfprintf(void*, const char*, __builtin_va_list);

double __mingw_strtod(const char* text, char** end) { return strtod(text, end); }
float __mingw_strtof(const char* text, char** end) { return strtof(text, end); }
long double __mingw_strtold(const char* text, char** end) { return strtod(text, end); }
long double strtold(const char* text, char** end) { return strtod(text, end); }

int __mingw_vsnprintf(char* text, __SIZE_TYPE__ size, const char* format, __builtin_va_list values) {
  return vsnprintf(text, size, format, values);
}
int __mingw_vfprintf(void* file, const char* format, __builtin_va_list values) {
  return vfprintf(file, format, values);
}
}
