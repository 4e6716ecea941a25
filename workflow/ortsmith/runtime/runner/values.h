// Reads and writes files of named values. verify/values.py defines the format.
#pragma once

#include "system.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files of values are little-endian");

constexpr char kMagic[8] = {'O', 'R', 'T', 'S', 'V', 'A', 'L', '1'};
enum Kind : uint64_t { kTensor = 1, kSequence = 2, kMap = 3 };

inline size_t element_size(uint64_t type) {
  // By ONNXTensorElementDataType. Zero for strings and for types that numpy lacks.
  constexpr size_t sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8};
  if (type >= sizeof sizes / sizeof *sizes || !sizes[type]) fail(ORT_NOT_IMPLEMENTED, "unsupported element type");
  return sizes[type];
}

inline FILE* open_file(const char* path, const char* mode) {
  FILE* file = open_path(path, mode);
  if (!file) {
    char text[4096];
    snprintf(text, sizeof text, "%s: %s", path, strerror(errno));
    fail(ORT_NO_SUCHFILE, text);
  }
  return file;
}

struct NamedValues {
  explicit NamedValues(size_t count) : names(count), values(count) {}
  // For returning one, since it cannot be copied.
  template <typename Fill>
  NamedValues(size_t count, Fill fill) : NamedValues(count) {
    fill(*this);
  }
  ~NamedValues() {
    release_values();
    for (char* name : names) free(name);
  }

  void release_values() {
    for (OrtValue*& value : values) {
      ort->ReleaseValue(value);
      value = nullptr;
    }
  }

  Array<char*> names;
  Array<OrtValue*> values;
};

class Reader {
 public:
  explicit Reader(const char* path) : file_(open_file(path, "rb")) {}
  ~Reader() { fclose(file_); }

  size_t file_size() {
    fseeko(file_, 0, SEEK_END);
    size_t size = ftello(file_);
    rewind(file_);
    return size;
  }

  void bytes(void* data, size_t size) { require(!size || fread(data, size, 1, file_) == 1); }

  // Returns how many named values follow.
  size_t header() {
    char magic[sizeof kMagic];
    bytes(magic, sizeof magic);
    require(!memcmp(magic, kMagic, sizeof magic));
    return number();
  }

  void fill(NamedValues& named) {
    for (size_t i = 0; i < named.names.size; ++i) {
      Array<char> name(number());
      bytes(name.data, name.size);
      named.names[i] = strdup(name.data);
      named.values[i] = value();
    }
  }

 private:
  static void require(bool sound) {
    if (!sound) fail(ORT_INVALID_ARGUMENT, "the file is damaged or cut short");
  }

  uint64_t number() {
    uint64_t result;
    bytes(&result, sizeof result);
    return result;
  }

  OrtValue* value() {
    uint64_t kind = number();
    if (kind == kTensor) return tensor();
    require(kind == kSequence || kind == kMap);
    Array<OrtValue*> parts(kind == kMap ? 2 : number());
    for (OrtValue*& part : parts) part = kind == kMap ? tensor() : value();
    OrtValue* result;
    check(ort->CreateValue(parts.data, parts.size, kind == kMap ? ONNX_TYPE_MAP : ONNX_TYPE_SEQUENCE, &result));
    for (OrtValue* part : parts) ort->ReleaseValue(part);
    return result;
  }

  OrtValue* tensor() {
    auto type = (ONNXTensorElementDataType)number();
    Array<int64_t> shape(number());
    size_t count = 1;
    for (int64_t& dimension : shape) count *= dimension = number();
    OrtValue* result;
    check(ort->CreateTensorAsOrtValue(allocator, shape.data, shape.size, type, &result));
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      for (size_t i = 0; i < count; ++i) {
        size_t size = number();
        char* text;
        check(ort->GetResizedStringTensorElementBuffer(result, i, size, &text));
        bytes(text, size);
      }
    } else {
      size_t size = number();
      require(size == count * element_size(type));
      void* data;
      check(ort->GetTensorMutableData(result, &data));
      bytes(data, size);
    }
    return result;
  }

  FILE* file_;
};

class Writer {
 public:
  Writer(const char* path, size_t count) : file_(open_file(path, "wb")) {
    bytes(kMagic, sizeof kMagic);
    number(count);
  }
  ~Writer() {
    if (ferror(file_) | fclose(file_)) fail(ORT_FAIL, "cannot write a file; the disk may be full");
  }

  void named(const char* name, OrtValue* item) {
    blob(name, strlen(name));
    value(item);
  }

  void floats(const char* name, const float* data, size_t count) {
    vector(name, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, data, count);
  }

  // These two need no runtime, so they can also report that it did not load.
  void numbers(const char* name, const int64_t* data, size_t count) {
    vector(name, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, data, count);
  }
  void text(const char* name, const char* data) {
    vector(name, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, data, strlen(data));
  }

 private:
  void bytes(const void* data, size_t size) {
    if (size) fwrite(data, size, 1, file_);
  }

  void number(uint64_t item) { bytes(&item, sizeof item); }

  void blob(const void* data, size_t size) {
    number(size);
    bytes(data, size);
  }

  void vector(const char* name, ONNXTensorElementDataType type, const void* data, size_t count) {
    blob(name, strlen(name));
    const uint64_t header[] = {kTensor, (uint64_t)type, 1, count};
    bytes(header, sizeof header);
    blob(data, count * element_size(type));
  }

  void value(OrtValue* item) {
    int present = 0;
    if (item) check(ort->HasValue(item, &present));
    if (!present) fail(ORT_NOT_IMPLEMENTED, "an optional output has no value");
    ONNXType type;
    check(ort->GetValueType(item, &type));
    if (type == ONNX_TYPE_TENSOR) {
      number(kTensor);
      return tensor(item);
    }
    if (type != ONNX_TYPE_SEQUENCE && type != ONNX_TYPE_MAP) fail(ORT_NOT_IMPLEMENTED, "unsupported kind of output");
    size_t count;  // For a map it is 2: the keys and the values.
    check(ort->GetValueCount(item, &count));
    number(type == ONNX_TYPE_MAP ? kMap : kSequence);
    if (type == ONNX_TYPE_SEQUENCE) number(count);
    for (size_t i = 0; i < count; ++i) {
      OrtValue* part;
      check(ort->GetValue(item, (int)i, allocator, &part));
      type == ONNX_TYPE_MAP ? tensor(part) : value(part);
      ort->ReleaseValue(part);
    }
  }

  void tensor(OrtValue* item) {
    OrtTensorTypeAndShapeInfo* info;
    ONNXTensorElementDataType type;
    size_t rank, count;
    check(ort->GetTensorTypeAndShape(item, &info));
    check(ort->GetTensorElementType(info, &type));
    check(ort->GetTensorShapeElementCount(info, &count));
    check(ort->GetDimensionsCount(info, &rank));
    Array<int64_t> shape(rank);
    check(ort->GetDimensions(info, shape.data, rank));
    ort->ReleaseTensorTypeAndShapeInfo(info);
    number(type);
    number(rank);
    bytes(shape.data, rank * sizeof(int64_t));
    if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      for (size_t i = 0; i < count; ++i) {
        size_t size;
        check(ort->GetStringTensorElementLength(item, i, &size));
        Array<char> element(size);
        check(ort->GetStringTensorElement(item, size, i, element.data));
        blob(element.data, size);
      }
    } else {
      void* data;
      check(ort->GetTensorMutableData(item, &data));
      blob(data, count * element_size(type));
    }
  }

  FILE* file_;
};
