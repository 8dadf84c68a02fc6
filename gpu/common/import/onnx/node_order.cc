#include "gpu/common/import/onnx/node_order.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "gpu/common/import/onnx/proto.h"

namespace ingot::onnx {
namespace {

using Names = absl::flat_hash_set<absl::string_view>;

// An order in which each node follows those that it needs. Nodes that already do keep their order.
// In a cycle one need stays unmet, and lowering reports it.
std::vector<size_t> OrderByNeeds(std::vector<std::vector<size_t>> needs) {
  std::vector<size_t> order;
  std::vector<bool> reached(needs.size());
  for (size_t first = 0; first < needs.size(); ++first) {
    if (reached[first]) continue;
    reached[first] = true;
    std::vector<size_t> path = {first};
    while (!path.empty()) {
      std::vector<size_t>& unmet = needs[path.back()];
      if (unmet.empty()) {
        order.push_back(path.back());
        path.pop_back();
        continue;
      }
      const size_t next = unmet.back();
      unmet.pop_back();
      if (!reached[next]) path.push_back(next);
      reached[next] = true;
    }
  }
  return order;
}

// Gives the names that come from an outer graph.
Names SortGraph(GraphProto& graph) {
  Names given = {""};  // The name of an absent input.
  for (const ValueInfoProto& input : graph.inputs) given.insert(input.name);
  for (const TensorProto& tensor : graph.initializers) given.insert(tensor.name);
  absl::flat_hash_map<absl::string_view, size_t> writers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (absl::string_view name : graph.nodes[i].outputs) writers.emplace(name, i);
  }

  Names outer;
  const auto read = [&](absl::string_view name, std::vector<size_t>& needed) {
    if (given.contains(name)) return;
    if (const auto writer = writers.find(name); writer != writers.end()) {
      needed.push_back(writer->second);
    } else {
      outer.insert(name);
    }
  };
  std::vector<std::vector<size_t>> needs(graph.nodes.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (absl::string_view name : graph.nodes[i].inputs) read(name, needs[i]);
    for (AttributeProto& attribute : graph.nodes[i].attributes) {
      for (GraphProto& inner : attribute.graphs) {
        for (absl::string_view name : SortGraph(inner)) read(name, needs[i]);
      }
    }
    std::sort(needs[i].rbegin(), needs[i].rend());  // A set's order differs from run to run.
  }
  for (const ValueInfoProto& output : graph.outputs) {
    if (!given.contains(output.name) && !writers.contains(output.name)) outer.insert(output.name);
  }

  std::vector<NodeProto> sorted;
  sorted.reserve(graph.nodes.size());
  for (size_t i : OrderByNeeds(std::move(needs))) sorted.push_back(std::move(graph.nodes[i]));
  graph.nodes = std::move(sorted);
  return outer;
}

}  // namespace

void SortNodes(ModelProto& model) {
  SortGraph(model.graph);
  for (FunctionProto& function : model.functions) SortGraph(function.body);
}

void DropUnneededNodes(GraphProto& graph) {
  Names needed;
  for (const ValueInfoProto& output : graph.outputs) needed.insert(output.name);
  std::vector<NodeProto> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    node->name = node->Label();
    bool is_needed = false;
    for (absl::string_view& output : node->outputs) {
      if (!needed.contains(output)) output = "";
      is_needed |= !output.empty();
    }
    if (!is_needed) continue;
    needed.insert(node->inputs.begin(), node->inputs.end());
    for (AttributeProto& attribute : node->attributes) {
      for (GraphProto& inner : attribute.graphs) needed.merge(SortGraph(inner));
    }
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  graph.nodes = std::move(kept);
}

}  // namespace ingot::onnx
