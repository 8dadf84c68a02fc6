#include "gpu/common/import/onnx/proto.h"

#include <cstdint>
#include <map>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/import/limits.h"
#include "protozero/exception.hpp"
#include "protozero/pbf_reader.hpp"

// The numbers here are the field numbers of onnx.proto. protozero reports damage by throwing, and a
// limit that is passed is thrown too; nothing gets past Parse.
namespace ingot::onnx {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

void Expect(const pbf_reader& in, Wire wire) {
  if (in.wire_type() != wire) throw protozero::unknown_pbf_wire_type_exception();
}

pbf_reader Message(pbf_reader& in) {
  Expect(in, Wire::length_delimited);
  return in.get_message();
}

absl::string_view Text(pbf_reader& in) {
  const protozero::data_view view = Message(in).data();
  return {view.data(), view.size()};
}

int64_t Int(pbf_reader& in) {
  Expect(in, Wire::varint);
  return in.get_int64();
}

void AppendInts(pbf_reader& in, std::vector<int64_t>& list) {
  if (in.wire_type() != Wire::length_delimited) return list.push_back(Int(in));
  for (int64_t value : in.get_packed_int64()) list.push_back(value);
}

void AppendFloats(pbf_reader& in, std::vector<float>& list) {
  if (in.wire_type() == Wire::fixed32) return list.push_back(in.get_float());
  Expect(in, Wire::length_delimited);
  for (float value : in.get_packed_float()) list.push_back(value);
}

void AppendDoubles(pbf_reader& in, std::vector<float>& list) {
  if (in.wire_type() == Wire::fixed64) return list.push_back(static_cast<float>(in.get_double()));
  Expect(in, Wire::length_delimited);
  for (double value : in.get_packed_double()) list.push_back(static_cast<float>(value));
}

// Bounds what a small file can unfold into.
class Census {
 public:
  template <typename Entry>
  Entry& Add(std::vector<Entry>& list) {
    if (++entries_ > kEntryLimit.most) throw Limit(kEntryLimit);
    if (std::is_same_v<Entry, NodeProto> && ++nodes_ > kOperatorLimit.most)
      throw Limit(kOperatorLimit);
    return list.emplace_back();
  }

  int depth = 0;  // Of the graph being read.

 private:
  int64_t entries_ = 0;
  int64_t nodes_ = 0;
};

// clang-format off
void ReadEntry(pbf_reader in, std::map<absl::string_view, absl::string_view>& entries) {
  absl::string_view key, value;
  while (in.next()) {
    switch (in.tag()) {
      case 1: key = Text(in); break;
      case 2: value = Text(in); break;
      default: in.skip();
    }
  }
  entries[key] = value;
}

void Read(pbf_reader in, TensorProto& tensor) {
  while (in.next()) {
    switch (in.tag()) {
      case 1: AppendInts(in, tensor.dims); break;
      case 2: tensor.data_type = Int(in); break;
      case 4: AppendFloats(in, tensor.floats); break;
      case 5:  // int32_data and int64_data.
      case 7: AppendInts(in, tensor.ints); break;
      case 8: tensor.name = Text(in); break;
      case 9: tensor.raw_data = Text(in); break;
      case 10: AppendDoubles(in, tensor.floats); break;
      case 13: ReadEntry(Message(in), tensor.external_data); break;
      case 14: tensor.is_external = Int(in) == 1; break;
      default: in.skip();
    }
  }
}

void Read(pbf_reader in, ValueInfoProto::Dim& dim) {
  while (in.next()) {
    switch (in.tag()) {
      case 1: dim.value = Int(in); break;
      case 2: dim.symbol = Text(in); break;
      default: in.skip();
    }
  }
}

void ReadTensorType(pbf_reader in, ValueInfoProto& info, Census& census) {
  while (in.next()) {
    if (in.tag() == 1) {
      info.data_type = Int(in);
    } else if (in.tag() == 2) {
      std::vector<ValueInfoProto::Dim>& dims = info.shape.emplace();
      for (pbf_reader shape = Message(in); shape.next(1);) Read(Message(shape), census.Add(dims));
    } else {
      in.skip();
    }
  }
}

void Read(pbf_reader in, ValueInfoProto& info, Census& census) {
  while (in.next()) {
    if (in.tag() == 1) {
      info.name = Text(in);
    } else if (in.tag() == 2) {
      pbf_reader type = Message(in);
      while (type.next(1)) ReadTensorType(Message(type), info, census);
    } else {
      in.skip();
    }
  }
}

void Read(pbf_reader in, GraphProto& graph, Census& census);

void Read(pbf_reader in, AttributeProto& attribute, Census& census) {
  while (in.next()) {
    switch (in.tag()) {
      case 1: attribute.name = Text(in); break;
      case 2:
      case 7: AppendFloats(in, attribute.floats); break;
      case 3:
      case 8: AppendInts(in, attribute.ints); break;
      case 4:
      case 9: attribute.strings.push_back(Text(in)); break;
      case 5: Read(Message(in), census.Add(attribute.tensors)); break;
      case 6: Read(Message(in), census.Add(attribute.graphs), census); break;
      case 20: attribute.type = Int(in); break;
      case 21: attribute.reference = Text(in); break;
      default: in.skip();
    }
  }
}

void Read(pbf_reader in, NodeProto& node, Census& census) {
  while (in.next()) {
    switch (in.tag()) {
      case 1: node.inputs.push_back(Text(in)); break;
      case 2: node.outputs.push_back(Text(in)); break;
      case 3: node.name = Text(in); break;
      case 4: node.op_type = Text(in); break;
      case 5: Read(Message(in), census.Add(node.attributes), census); break;
      case 7: node.domain = Text(in); break;
      case 8: node.overload = Text(in); break;
      default: in.skip();
    }
  }
}

void Read(pbf_reader in, GraphProto& graph, Census& census) {
  if (census.depth++ > kNestingLimit.most) throw Limit(kNestingLimit);
  while (in.next()) {
    switch (in.tag()) {
      case 1: Read(Message(in), census.Add(graph.nodes), census); break;
      case 5: Read(Message(in), census.Add(graph.initializers)); break;
      case 11: Read(Message(in), census.Add(graph.inputs), census); break;
      case 12: Read(Message(in), census.Add(graph.outputs), census); break;
      case 15: graph.has_sparse_initializers = true; [[fallthrough]];
      default: in.skip();
    }
  }
  --census.depth;
}

void ReadOpset(pbf_reader in, int64_t& standard_version) {
  absl::string_view domain;
  int64_t version = 0;
  while (in.next()) {
    switch (in.tag()) {
      case 1: domain = Text(in); break;
      case 2: version = Int(in); break;
      default: in.skip();
    }
  }
  if (IsStandardDomain(domain)) standard_version = version;
}

void Read(pbf_reader in, FunctionProto& function, Census& census) {
  while (in.next()) {
    switch (in.tag()) {
      case 1: function.name = Text(in); break;
      case 4: census.Add(function.body.inputs).name = Text(in); break;
      case 5: census.Add(function.body.outputs).name = Text(in); break;
      case 7: Read(Message(in), census.Add(function.body.nodes), census); break;
      case 9: ReadOpset(Message(in), function.opset); break;
      case 10: function.domain = Text(in); break;
      case 11: Read(Message(in), census.Add(function.defaults), census); break;
      case 13: function.overload = Text(in); break;
      default: in.skip();
    }
  }
}

void Read(pbf_reader in, ModelProto& model, Census& census) {
  while (in.next()) {
    switch (in.tag()) {
      case 7: Read(Message(in), model.graph, census); break;
      case 8: ReadOpset(Message(in), model.opset); break;
      case 25: Read(Message(in), census.Add(model.functions), census); break;
      default: in.skip();
    }
  }
}
// clang-format on

template <typename Proto, typename... Context>
absl::StatusOr<Proto> Parse(absl::Span<const uint8_t> bytes, Context... context) {
  try {
    Proto proto;
    Read(pbf_reader(reinterpret_cast<const char*>(bytes.data()), bytes.size()), proto, context...);
    return proto;
  } catch (const protozero::exception&) {
    return absl::InvalidArgumentError("the ONNX model is damaged or cut short");
  } catch (const Limit& limit) {
    return limit.Passed();
  }
}

}  // namespace

absl::StatusOr<ModelProto> ParseModel(absl::Span<const uint8_t> bytes) {
  return Parse<ModelProto>(bytes, Census());
}

absl::StatusOr<TensorProto> ParseTensor(absl::Span<const uint8_t> bytes) {
  return Parse<TensorProto>(bytes);
}

}  // namespace ingot::onnx
