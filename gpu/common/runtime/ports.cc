#include "gpu/common/runtime/ports.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "fp16.h"
#include "gpu/common/base/status_macros.h"

namespace ingot::runtime {
namespace {

bool StandsFor(ScalarType given, ScalarType wanted) {
  return given == wanted || (given == ScalarType::kUint16 && wanted == ScalarType::kFloat16) ||
         (given == ScalarType::kUint8 && wanted == ScalarType::kBool);
}

template <typename View>
absl::Status CheckViews(absl::string_view role, absl::Span<const plan::Port> ports,
                        absl::Span<const View> views, int batch) {
  if (views.size() != ports.size()) {
    return absl::InvalidArgumentError(absl::StrCat("the model has ", ports.size(), " ", role,
                                                   ports.size() == 1 ? "" : "s", ", not ",
                                                   views.size()));
  }
  for (size_t index = 0; index < ports.size(); ++index) {
    const TensorType& type = ports[index].type;
    const View& view = views[index];
    const ScalarType scalar = view.scalar().value_or(type.scalar);
    const bool is_null = view.data() == nullptr && view.bytes() > 0;
    if (StandsFor(scalar, type.scalar) && view.bytes() == type.bytes() * batch && !is_null) {
      continue;
    }
    return absl::InvalidArgumentError(absl::StrCat(
        role, " \"", ports[index].name, "\" is ", NameOf(type.scalar), " ", ShapeText(type.shape),
        batch > 1 ? absl::StrCat(" for each of ", batch, " rows") : "", " (", type.bytes() * batch,
        " bytes), but was given ",
        is_null ? "a null pointer" : absl::StrCat(view.bytes(), " bytes of ", NameOf(scalar))));
  }
  return absl::OkStatus();
}

bool IsDeviceType(ScalarType scalar) {
  return scalar == ScalarType::kFloat32 || scalar == ScalarType::kInt32;
}

// The host's values need not be aligned.
template <typename Host, typename Convert>
void Widen(const void* values, absl::Span<uint32_t> words, Convert convert) {
  for (size_t index = 0; index < words.size(); ++index) {
    Host value = 0;
    std::memcpy(&value, static_cast<const char*>(values) + index * sizeof(Host), sizeof(Host));
    words[index] = convert(value);
  }
}

template <typename Host, typename Convert>
void Narrow(absl::Span<const uint32_t> words, void* values, Convert convert) {
  for (size_t index = 0; index < words.size(); ++index) {
    const auto value = static_cast<Host>(convert(words[index]));
    std::memcpy(static_cast<char*>(values) + index * sizeof(Host), &value, sizeof(Host));
  }
}

constexpr auto kToInt32 = [](auto value) { return static_cast<int32_t>(value); };
constexpr auto kToBool = [](auto value) { return value != 0; };

absl::Status ToDevice(const plan::Port& port, const void* values, absl::Span<uint32_t> words) {
  int64_t out_of_range = 0;
  switch (port.type.scalar) {
    case ScalarType::kFloat16:
      Widen<uint16_t>(values, words, [](uint16_t half) {
        return std::bit_cast<uint32_t>(fp16_ieee_to_fp32_value(half));
      });
      break;
    case ScalarType::kInt8:
      Widen<int8_t>(values, words, kToInt32);
      break;
    case ScalarType::kUint8:
      Widen<uint8_t>(values, words, kToInt32);
      break;
    case ScalarType::kInt16:
      Widen<int16_t>(values, words, kToInt32);
      break;
    case ScalarType::kUint16:
      Widen<uint16_t>(values, words, kToInt32);
      break;
    case ScalarType::kBool:
      Widen<uint8_t>(values, words, kToBool);
      break;
    case ScalarType::kInt64:
      Widen<int64_t>(values, words, [&](int64_t value) {
        if (!std::in_range<int32_t>(value)) out_of_range = value;
        return kToInt32(value);
      });
      break;
    case ScalarType::kFloat32:
    case ScalarType::kInt32:
      break;
  }
  if (out_of_range == 0) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat("input \"", port.name, "\" holds ", out_of_range,
                                            ", but integers on the device have 32 bits"));
}

void ToHost(ScalarType scalar, absl::Span<const uint32_t> words, void* values) {
  if (scalar == ScalarType::kFloat16) {
    Narrow<uint16_t>(words, values, [](uint32_t word) {
      return fp16_ieee_from_fp32_value(std::bit_cast<float>(word));
    });
  } else if (scalar == ScalarType::kBool) {
    Narrow<uint8_t>(words, values, kToBool);
  } else if (SizeOf(scalar) == 1) {
    Narrow<uint8_t>(words, values, kToInt32);
  } else if (SizeOf(scalar) == 2) {
    Narrow<uint16_t>(words, values, kToInt32);
  } else {
    Narrow<int64_t>(words, values, kToInt32);
  }
}

absl::Span<uint32_t> WordsFor(const plan::Port& port, size_t host_bytes,
                              std::vector<uint32_t>& staging) {
  const size_t count = host_bytes / SizeOf(port.type.scalar);
  if (staging.size() < count) staging.resize(count);
  return {staging.data(), count};
}

absl::Span<uint8_t> BytesOf(absl::Span<uint32_t> words) {
  return {reinterpret_cast<uint8_t*>(words.data()), words.size() * sizeof(uint32_t)};
}

}  // namespace

absl::StatusOr<int> BatchOfInputs(const plan::Variant& variant,
                                  absl::Span<const InputView> inputs) {
  int64_t batch = 1;
  if (variant.max_batch > 0 && inputs.size() == variant.inputs.size()) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      const int64_t row_bytes = variant.inputs[index].type.bytes();
      if (row_bytes == 0) continue;
      batch = std::max<int64_t>(static_cast<int64_t>(inputs[index].bytes()) / row_bytes, 1);
      break;
    }
    if (batch > variant.max_batch) {
      return absl::InvalidArgumentError(absl::StrCat("the inputs are a batch of ", batch,
                                                     ", but the model was compiled for at most ",
                                                     variant.max_batch));
    }
  }
  RETURN_IF_ERROR(CheckViews("input", variant.inputs, inputs, static_cast<int>(batch)));
  return static_cast<int>(batch);
}

absl::Status CheckOutputs(const plan::Variant& variant, absl::Span<const OutputView> outputs,
                          int batch) {
  return CheckViews("output", variant.outputs, outputs, batch);
}

absl::Status UploadPort(const plan::Port& port, InputView values, Queue& queue, Memory& memory,
                        std::vector<uint32_t>& staging) {
  if (IsDeviceType(port.type.scalar)) {
    return queue.Upload({static_cast<const uint8_t*>(values.data()), values.bytes()}, memory, 0);
  }
  const absl::Span<uint32_t> words = WordsFor(port, values.bytes(), staging);
  RETURN_IF_ERROR(ToDevice(port, values.data(), words));
  return queue.Upload(BytesOf(words), memory, 0);
}

absl::Status DownloadPort(const plan::Port& port, const Memory& memory, Queue& queue,
                          OutputView values, std::vector<uint32_t>& staging) {
  if (IsDeviceType(port.type.scalar)) {
    return queue.Download(memory, 0, {static_cast<uint8_t*>(values.data()), values.bytes()});
  }
  const absl::Span<uint32_t> words = WordsFor(port, values.bytes(), staging);
  RETURN_IF_ERROR(queue.Download(memory, 0, BytesOf(words)));
  ToHost(port.type.scalar, words, values.data());
  return absl::OkStatus();
}

}  // namespace ingot::runtime
