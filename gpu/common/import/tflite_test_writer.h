#ifndef INGOT_GPU_COMMON_IMPORT_TFLITE_TEST_WRITER_H_
#define INGOT_GPU_COMMON_IMPORT_TFLITE_TEST_WRITER_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/import/test_models.h"
#include "gpu/common/import/tflite/schema_generated.h"

// Writes small TFLite models for tests.
namespace ingot::tflite {

using flatbuffers::Offset;
using schema::Builtin;
using schema::ElementType;
using Ints = std::vector<int32_t>;
using Floats = std::vector<float>;
using Octets = std::vector<uint8_t>;

inline constexpr uint64_t kTrailerOffset = 4096;

struct TensorSpec {
  Ints shape;
  ElementType type = ElementType::FLOAT32;
  std::string data;
  Floats scales;
  int64_t zero_point = 0;
  Ints open_shape;
  Offset<schema::Sparsity> sparsity;
  bool in_trailer = false;
  Offset<schema::BlockwiseScheme> blocks;
  bool is_variable = false;
};

// The first tensor is the model's input and the last is its output.
class Writer {
 public:
  flatbuffers::FlatBufferBuilder& out() { return out_; }

  int Add(const TensorSpec& spec) {
    const Octets data(spec.data.begin(), spec.data.end());
    buffers_.push_back(spec.in_trailer ? schema::CreateBuffer(out_, 0, kTrailerOffset, data.size())
                                       : schema::CreateBufferDirect(out_, &data));
    const std::vector<int64_t> zeros(spec.scales.size(), spec.zero_point);
    const int index = static_cast<int>(tensors_.size());
    const auto scheme = spec.blocks.IsNull() ? schema::QuantizationScheme::NONE
                                             : schema::QuantizationScheme::BlockwiseScheme;
    tensors_.push_back(schema::CreateTensorDirect(
        out_, &spec.shape, spec.type, buffers_.size() - 1, absl::StrCat("t", index).c_str(),
        schema::CreateQuantizationDirect(out_, nullptr, nullptr, &spec.scales, &zeros, scheme,
                                         spec.blocks.Union()),
        spec.is_variable, spec.sparsity, &spec.open_shape));
    return index;
  }

  int List(const Ints& values) {
    return Add({.shape = {static_cast<int>(values.size())},
                .type = ElementType::INT32,
                .data = BytesOf(values)});
  }
  int Number(int32_t value) {
    return Add({.type = ElementType::INT32, .data = BytesOf(Ints{value})});
  }

  // An operator whose result is int32.
  template <typename Table = void>
  int Compute(Builtin code, const Ints& inputs, Offset<Table> options = {}) {
    return Apply(code, inputs, options, {.type = ElementType::INT32});
  }
  // As TensorFlow's converter writes `shape(x)[axis]`, and a list of such.
  int SizeOf(int x, int axis) {
    const Ints inputs = {Compute(Builtin::SHAPE, {x}), List({axis}), List({axis + 1}), List({1})};
    return Compute(Builtin::STRIDED_SLICE, inputs,
                   schema::CreateStridedSliceOptions(out_, 0, 0, 0, 0, /*shrink_mask=*/1));
  }
  int Pack(const Ints& numbers) { return Compute(Builtin::PACK, numbers); }

  // Gives the new result.
  template <typename Table = void>
  int Apply(Builtin code, const Ints& inputs, Offset<Table> options = {},
            const TensorSpec& result = {}, const char* custom_name = nullptr,
            const Octets& custom_options = {}) {
    const int output = Add(result);
    Emit(code, inputs, {output}, options, custom_name, custom_options);
    return output;
  }

  // Sets only the old operator code, where that can hold it.
  template <typename Table = void>
  void Emit(Builtin code, const Ints& inputs, const Ints& outputs, Offset<Table> options = {},
            const char* custom_name = nullptr, const Octets& custom_options = {}) {
    operators_.push_back(schema::CreateOperatorDirect(out_, codes_.size(), &inputs, &outputs,
                                                      schema::OptionsTraits<Table>::enum_value,
                                                      options.Union(), &custom_options));
    const int number = static_cast<int>(code);
    codes_.push_back(
        schema::CreateOperatorCodeDirect(out_, static_cast<int8_t>(std::min(number, INT8_MAX)),
                                         custom_name, 1, number > INT8_MAX ? code : Builtin{}));
  }

  // With a `key` it is a signature, whose ports are in0, in1, ... and out0, out1, ...
  void EndSubgraph(const Ints& inputs, const Ints& outputs, const char* key = nullptr) {
    const auto ports = [&](const Ints& tensors, const char* prefix) {
      std::vector<Offset<schema::SignaturePort>> named;
      for (const int tensor : tensors) {
        named.push_back(schema::CreateSignaturePortDirect(
            out_, absl::StrCat(prefix, named.size()).c_str(), tensor));
      }
      return named;
    };
    if (key != nullptr) {
      const auto given = ports(inputs, "in");
      const auto taken = ports(outputs, "out");
      signatures_.push_back(
          schema::CreateSignatureDirect(out_, &given, &taken, key, nullptr, subgraphs_.size()));
    }
    subgraphs_.push_back(
        schema::CreateSubgraphDirect(out_, &tensors_, &inputs, &outputs, &operators_));
    tensors_.clear();
    operators_.clear();
  }

  // Ends the last subgraph, if that is still open.
  std::string Finish(const Ints& inputs = {0}, Ints outputs = {}) {
    outputs.push_back(static_cast<int>(tensors_.size()) - 1);
    if (!tensors_.empty()) EndSubgraph(inputs, outputs);
    schema::FinishModelBuffer(out_, schema::CreateModelDirect(out_, 3, &codes_, &subgraphs_,
                                                              nullptr, &buffers_, &signatures_));
    return {out_.GetBufferPointer(), out_.GetBufferPointer() + out_.GetSize()};
  }

 private:
  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset<schema::Tensor>> tensors_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::vector<Offset<schema::Operator>> operators_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::vector<Offset<schema::Subgraph>> subgraphs_;
  std::vector<Offset<schema::Signature>> signatures_;
};

}  // namespace ingot::tflite

#endif  // INGOT_GPU_COMMON_IMPORT_TFLITE_TEST_WRITER_H_
