#include "tools/cli/drawing.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "serialization/plan.h"
#include "tools/cli/console.h"
#include "tools/cli/reports.h"

namespace ingot::cli {
namespace {

constexpr int kMostOperatorsShown = 8;
constexpr int kLongestLine = 80;

// Names in a model may hold anything. Graphviz wants UTF-8, and gives backslashes and & a meaning.
std::string Label(const std::vector<std::string>& lines) {
  std::string label = "\"";
  for (std::string line : lines) {
    if (line.size() > kLongestLine)
      line.replace(kLongestLine / 2, line.size() - kLongestLine, "...");
    for (const char c : ValidUtf8(line)) {
      if (c == '"' || c == '\\') label += '\\';
      label += absl::ascii_iscntrl(c) ? '?' : c;
      if (c == '&') label += "amp;";
    }
    label += "\\n";
  }
  return label + "\"";
}

// A plan has no tensors, only ranges of memories, so this follows who last wrote each range.
class Flow {
 public:
  void Write(const plan::Binding& range, const std::string& node) {
    // Those not yet read are the other parts of a concatenation.
    std::erase_if(writes_,
                  [&](const Entry& old) { return old.is_read && Overlap(old.range, range); });
    writes_.push_back({.range = range, .node = node});
  }

  // Adds the writers of a range to `bytes_by_writer`.
  void Read(const plan::Binding& range, std::map<std::string, int64_t>& bytes_by_writer) {
    for (Entry& write : writes_) {
      if (!Overlap(write.range, range)) continue;
      write.is_read = true;
      bytes_by_writer[write.node] = std::min(write.range.bytes, range.bytes);
    }
  }

 private:
  struct Entry {
    plan::Binding range;
    std::string node;
    bool is_read = false;
  };

  // A texture's range is empty, and stands for all of it.
  static bool Overlap(const plan::Binding& a, const plan::Binding& b) {
    return a.memory == b.memory && (a.offset == b.offset || (a.offset < b.offset + b.bytes &&
                                                             b.offset < a.offset + a.bytes));
  }

  std::vector<Entry> writes_;
};

std::string Arrows(const std::map<std::string, int64_t>& bytes_by_writer, const std::string& node) {
  std::string text;
  for (const auto& [writer, bytes] : bytes_by_writer) {
    absl::StrAppendFormat(&text, "    %s -> %s [label=\" %s\"]\n", writer, node,
                          bytes > 0 ? BytesText(bytes) : "texture");
  }
  return text;
}

std::string DrawPort(const plan::Port& port, const std::string& node) {
  return absl::StrFormat("    %s [label=%s, shape=ellipse, fillcolor=\"#ffe9b3\"]\n", node,
                         Label({port.name, TypeText(port.type)}));
}

std::string DrawDispatch(const plan::Variant& variant, int index, const std::string& node) {
  const plan::Dispatch& dispatch = variant.dispatches[index];
  std::vector<std::string> lines = dispatch.operators;
  if (lines.size() > kMostOperatorsShown) {
    lines.resize(kMostOperatorsShown - 1);
    lines.push_back(absl::StrCat("and ", dispatch.operators.size() - lines.size(), " more"));
  }
  lines.insert(lines.begin(), absl::StrCat("#", index, " ", dispatch.kernel));
  return absl::StrFormat("    %s [label=%s]\n", node, Label(lines));
}

std::string DrawVariant(const plan::Variant& variant, int number) {
  std::string text = absl::StrFormat(
      "  subgraph cluster_%d {\n    label=%s\n", number,
      Label({absl::StrCat("Variant ", number, ": ", variant.device), variant.options}));
  const auto name = [&](const char* kind, int index) {
    return absl::StrCat("v", number, "_", kind, index);
  };
  const auto range_of = [&](const plan::Port& port) {
    return plan::Binding{.memory = port.memory, .bytes = variant.memories[port.memory].bytes};
  };
  Flow flow;
  for (int index = 0; index < variant.inputs.size(); ++index) {
    text += DrawPort(variant.inputs[index], name("input", index));
    flow.Write(range_of(variant.inputs[index]), name("input", index));
  }
  for (int index = 0; index < variant.dispatches.size(); ++index) {
    const std::string node = name("dispatch", index);
    std::map<std::string, int64_t> writers;
    for (const plan::Binding& binding : variant.dispatches[index].bindings) {
      if (binding.is_read) flow.Read(binding, writers);
    }
    for (const plan::Binding& binding : variant.dispatches[index].bindings) {
      if (binding.is_written) flow.Write(binding, node);
    }
    absl::StrAppend(&text, DrawDispatch(variant, index, node), Arrows(writers, node));
  }
  for (int index = 0; index < variant.outputs.size(); ++index) {
    const std::string node = name("output", index);
    std::map<std::string, int64_t> writers;
    flow.Read(range_of(variant.outputs[index]), writers);
    absl::StrAppend(&text, DrawPort(variant.outputs[index], node), Arrows(writers, node));
  }
  return text + "  }\n";
}

}  // namespace

std::string DrawPlan(absl::Span<const plan::Variant> variants) {
  std::string text = R"(digraph plan {
  fontname=Helvetica
  node [fontname=Helvetica, fontsize=11, shape=box, style="filled,rounded", fillcolor="#dcebfa"]
  edge [fontname=Helvetica, fontsize=9]
)";
  for (int number = 0; number < variants.size(); ++number) {
    text += DrawVariant(variants[number], number);
  }
  return text + "}\n";
}

}  // namespace ingot::cli
