#include "gpu/common/import/tflite/variables.h"

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "flatbuffers/flatbuffers.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/tflite/file.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite/tensors.h"

namespace ingot::tflite {
namespace {

using Code = schema::Builtin;

// Any number of tensors can share one long name.
constexpr int kLongestName = 256;

bool IsRecurrent(Code code) {
  return code == Code::UNIDIRECTIONAL_SEQUENCE_LSTM || code == Code::UNIDIRECTIONAL_SEQUENCE_RNN ||
         code == Code::BIDIRECTIONAL_SEQUENCE_LSTM || code == Code::BIDIRECTIONAL_SEQUENCE_RNN;
}

std::set<int> NumbersFor(const Variables::ByOperator& table, const std::vector<Placed>& operators) {
  std::set<int> numbers;
  for (const Placed& placed : operators) {
    if (const auto found = table.find(placed.op); found != table.end())
      numbers.insert(found->second.begin(), found->second.end());
  }
  return numbers;
}

std::string UnusedName(const std::string& wanted, int number,
                       absl::flat_hash_set<std::string>& taken) {
  std::string name = wanted.empty() ? "variable" : wanted;
  while (!taken.insert(name).second) absl::StrAppend(&name, "#", number);
  return name;
}

}  // namespace

Variables::Variables(const File& file) {
  for (const schema::Subgraph* subgraph : ToVector(file.model().subgraphs())) Scan(file, *subgraph);
  if (list_.empty()) return;
  absl::flat_hash_set<std::string> taken;
  std::vector<Placed> entries;
  for (const Function& function : file.functions) {
    const DeclaredPorts ports = function.Ports();
    for (const std::vector<DeclaredPort>* side : {&ports.inputs, &ports.outputs}) {
      for (const DeclaredPort& port : *side) taken.insert({port.name, port.alias});
    }
    for (const Placed& placed : OperatorsOf(*function.subgraph)) entries.push_back(placed);
  }
  const Writes writes = WrittenBy(file.Reached(std::move(entries)));
  for (int number = 0; number < list_.size(); ++number) {
    Variable& variable = list_[number];
    variable.input = UnusedName(variable.input, number, taken);
    variable.output = UnusedName(variable.input + ":next", number, taken);
    variable.changes = writes.Has(number);
  }
}

Variables::Key Variables::KeyOf(const schema::Operator& handle) {
  const schema::VarHandleOptions* options = handle.options_as_VarHandleOptions();
  if (options == nullptr) return {};
  const auto view = [](const flatbuffers::String* text) {
    return text ? absl::string_view(text->c_str(), text->size()) : absl::string_view();
  };
  return {view(options->container()), view(options->name())};
}

int Variables::Add(Variable variable) {
  list_.push_back(std::move(variable));
  return static_cast<int>(list_.size()) - 1;
}

void Variables::Scan(const File& file, const schema::Subgraph& subgraph) {
  absl::flat_hash_map<int64_t, int> handles;  // By tensor.
  for (const schema::Operator* op : ToVector(subgraph.operators())) {
    const Code code = file.CodeOf(*op);
    const std::vector<int64_t> inputs = ToVector(op->inputs());
    if (code == Code::VAR_HANDLE) {
      const Key key = KeyOf(*op);
      if (!by_key_.contains(key)) by_key_[key] = Add({.input = std::string(key.second)});
      handles[op->outputs()->Get(0)] = by_key_[key];
      uses_[op].insert(by_key_[key]);
    } else if (code == Code::READ_VARIABLE || code == Code::ASSIGN_VARIABLE) {
      const int number =
          !inputs.empty() && handles.contains(inputs[0]) ? handles[inputs[0]] : kAbsent;
      if (code == Code::ASSIGN_VARIABLE) writes_[op].insert(number);
      if (number == kAbsent || list_[number].like != nullptr) continue;
      list_[number].like = Find(
          subgraph.tensors(), code == Code::READ_VARIABLE ? op->outputs()->Get(0) : inputs.back());
    } else if (IsRecurrent(code)) {
      for (int64_t input : inputs) {
        const schema::Tensor* tensor = Find(subgraph.tensors(), input);
        if (tensor == nullptr || !tensor->is_variable()) continue;
        if (!by_tensor_.contains(tensor)) {
          by_tensor_[tensor] = Add({.input = NameOf(*tensor).substr(0, kLongestName),
                                    .like = tensor,
                                    .is_recurrent = true});
        }
        uses_[op].insert(by_tensor_[tensor]);
        writes_[op].insert(by_tensor_[tensor]);
      }
    }
  }
}

int Variables::NumberOf(const schema::Operator& handle) const {
  const auto found = by_key_.find(KeyOf(handle));
  return found == by_key_.end() ? kAbsent : found->second;
}

int Variables::NumberOf(const schema::Tensor& tensor) const {
  const auto found = by_tensor_.find(&tensor);
  return found == by_tensor_.end() ? kAbsent : found->second;
}

std::set<int> Variables::UsedBy(const std::vector<Placed>& operators) const {
  return NumbersFor(uses_, operators);
}

Variables::Writes Variables::WrittenBy(const std::vector<Placed>& operators) const {
  Writes writes = {.known = NumbersFor(writes_, operators)};
  writes.any = writes.known.erase(kAbsent) > 0;
  return writes;
}

}  // namespace ingot::tflite
