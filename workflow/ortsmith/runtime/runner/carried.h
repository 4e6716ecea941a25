// A model's state: the outputs of one step that are inputs of the next. They are handed on, and never copied.
#pragma once

#include "values.h"

class Carried {
 public:
  // `words` are `count` times `--carry OUTPUT INPUT`.
  Carried(char** words, size_t count, const NamedValues& outputs)
      : inputs_(count), sources_(count), held_(outputs.names.size) {
    for (size_t i = 0; i < count; ++i) {
      inputs_[i] = words[3 * i + 2];
      sources_[i] = find(outputs.names.data, outputs.names.size, words[3 * i + 1]);
      if (sources_[i] == outputs.names.size) fail(ORT_INVALID_ARGUMENT, "a carried output is not the model's");
    }
  }

  size_t count() const { return inputs_.size; }

  // Lists a step's inputs, and returns how many they are: the state so far, then its own, then the first step's.
  size_t join(const NamedValues& own, const NamedValues& first, Array<const char*>& names,
              Array<OrtValue*>& values) const {
    size_t listed = 0;
    auto add = [&](const char* name, OrtValue* value) {
      if (value && find(names.data, listed, name) == listed) names[listed] = name, values[listed++] = value;
    };
    for (size_t i = 0; i < count(); ++i) add(inputs_[i], held_.values[sources_[i]]);
    for (size_t i = 0; i < own.names.size; ++i) add(own.names[i], own.values[i]);
    for (size_t i = 0; i < first.names.size; ++i) add(first.names[i], first.values[i]);
    return listed;
  }

  // An empty output leaves its state as it was: a merged decoder gives the encoder's keys only in its first step.
  void take(NamedValues& outputs) {
    for (size_t source : sources_) {
      OrtValue *&made = outputs.values[source], *&held = held_.values[source];
      if (!made || (held && is_empty(made))) continue;
      ort->ReleaseValue(held);
      held = made;
      made = nullptr;
    }
  }

 private:
  static size_t find(const char* const* names, size_t count, const char* name) {
    size_t index = 0;
    while (index < count && strcmp(names[index], name)) ++index;
    return index;
  }

  static bool is_empty(const OrtValue* value) {
    int is_tensor;
    check(ort->IsTensor(value, &is_tensor));
    if (!is_tensor) return false;
    OrtTensorTypeAndShapeInfo* info;
    size_t elements;
    check(ort->GetTensorTypeAndShape(value, &info));
    check(ort->GetTensorShapeElementCount(info, &elements));
    ort->ReleaseTensorTypeAndShapeInfo(info);
    return !elements;
  }

  Array<const char*> inputs_;
  Array<size_t> sources_;  // The position of each input's output.
  NamedValues held_;       // By that position.
};
