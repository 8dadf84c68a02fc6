#include "gpu/common/ir/printer.h"

#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/ir/expression.h"
#include "gpu/common/ir/ops.h"

namespace ingot {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t kMostPrintedElements = 4;

constexpr const char* kMapOps[] = {
    "",          "",        "cast",   "negate", "abs",        "sign",        "floor",
    "ceil",      "round",   "sqrt",   "rsqrt",  "exp",        "expm1",       "log",
    "log1p",     "sin",     "cos",    "tan",    "asin",       "acos",        "atan",
    "sinh",      "cosh",    "tanh",   "asinh",  "acosh",      "atanh",       "erf",
    "erfc",      "sigmoid", "is_nan", "add",    "subtract",   "multiply",    "divide",
    "remainder", "power",   "min",    "max",    "less",       "less_equal",  "equal",
    "atan2",     "and",     "or",     "xor",    "shift_left", "shift_right", "select"};
static_assert(std::size(kMapOps) == static_cast<int>(MapOp::kSelect) + 1);
constexpr const char* kCombines[] = {"sum", "product", "min", "max"};
constexpr const char* kCells[] = {"rnn", "gru", "lstm"};
constexpr const char* kDirections[] = {"forward", "backward", "both"};
constexpr const char* kCoupledGates[] = {"", "input", "forget"};
constexpr const char* kBorders[] = {"fill", "edge", "reflect", "symmetric", "wrap"};

template <typename List>
std::string ListText(const List& list) {
  return absl::StrCat("[", absl::StrJoin(list, ", "), "]");
}

std::string ListText(const Sizes& sizes) {
  Words words;
  for (const Size& size : sizes) words.push_back(size.Text());
  return ListText(words);
}

std::string TypeWithShape(const ValueType& type) {
  return absl::StrCat(NameOf(type.scalar), "[", type.shape.empty() ? "" : ShapeText(type.shape),
                      "]");
}

std::string Quoted(const std::string& name) {
  return absl::StrCat("\"", absl::Utf8SafeCEscape(name), "\"");
}

// Collects a primitive's name, its inputs and then its attributes.
class Call {
 public:
  explicit Call(Words inputs) : words_(std::move(inputs)) {}

  std::string operator()(const op::Input& /*input*/) { return "input"; }
  std::string operator()(const op::Constant& constant) {
    const Tensor& tensor = constant.tensor;
    if (tensor.size() == 1) return absl::StrCat(tensor.DoubleAt(0));
    if (tensor.size() <= kMostPrintedElements) return ListText(tensor.ToDoubles());
    return absl::StrCat("constant(", absl::StrJoin(tensor.shape(), "x"), ")");
  }
  std::string operator()(const op::Quantized& weights) {
    return Add("bits", weights.bits).Add("block", ListText(weights.block)).Named("quantized");
  }
  std::string operator()(const op::Range& range) {
    return Add("start", range.start.Text(), 0)
        .Add("count", range.count.Text())
        .Add("step", range.step, 1)
        .Named("range");
  }
  // Shared terms are named, or a long expression's text could double with each.
  std::string operator()(const op::Map& map) {
    std::vector<int> uses(map.expression.size());
    for (const Term& term : map.expression) {
      for (const int argument : term.arguments) ++uses[argument];
    }
    Words terms;
    Words shared;
    for (const Term& term : map.expression) {
      Words arguments;
      for (const int argument : term.arguments) arguments.push_back(terms[argument]);
      if (term.op == MapOp::kCast) arguments.emplace_back(NameOf(term.type));
      std::string text = Call(arguments).Named(kMapOps[static_cast<int>(term.op)]);
      if (term.op == MapOp::kOperand) text = words_[term.operand];
      if (term.op == MapOp::kLiteral) text = absl::StrCat(term.literal);
      if (!arguments.empty() && uses[terms.size()] > 1) {
        shared.push_back(absl::StrCat("t", shared.size(), " = ", text));
        text = absl::StrCat("t", shared.size() - 1);
      }
      terms.push_back(std::move(text));
    }
    return shared.empty() ? terms.back()
                          : absl::StrCat("{", absl::StrJoin(shared, "; "), "; ", terms.back(), "}");
  }
  // Each axis is `size:source`, with `*step` unless that is 1.
  std::string operator()(const op::View& view) {
    Words axes;
    for (const op::View::Axis& axis : view.axes) {
      axes.push_back(axis.size.Text());
      if (axis.source == op::View::kNoSource) continue;
      absl::StrAppend(&axes.back(), ":", axis.source,
                      axis.step == 1 ? "" : absl::StrCat("*", axis.step));
    }
    words_.push_back(ListText(axes));
    return Add("start", ListText(view.start), ListText(Shape(view.start.size(), 0)))
        .Add("border", kBorders[static_cast<int>(view.border)], "fill")
        .Add("fill", view.fill, 0)
        .Named("view");
  }
  std::string operator()(const op::Reshape& reshape) {
    words_.push_back(ListText(reshape.shape));
    return Named("reshape");
  }
  std::string operator()(const op::Concat& concat) {
    return Add("axis", concat.axis).Named("concat");
  }
  std::string operator()(const op::Gather& gather) {
    return Add("axis", gather.axis).Named("gather");
  }
  std::string operator()(const op::Scatter& scatter) {
    return Add("axis", scatter.axis)
        .Add("combine", scatter.replaces ? "" : NameOfCombine(scatter.combine))
        .Named("scatter");
  }
  std::string operator()(const op::Reduce& reduce) {
    return Add("axes", ListText(reduce.axes))
        .Named(absl::StrCat("reduce_", NameOfCombine(reduce.combine)));
  }
  std::string operator()(const op::Scan& scan) {
    return Add("axis", scan.axis).Named(absl::StrCat("scan_", NameOfCombine(scan.combine)));
  }
  std::string operator()(const op::TopK& top) {
    return Add("axis", top.axis)
        .Add("count", top.count.Text())
        .Named(top.largest ? "top_k" : "bottom_k");
  }
  std::string operator()(const op::Suppress& suppress) {
    return Add("count", suppress.count)
        .Named(suppress.drops_at_limit ? "suppress_at_limit" : "suppress");
  }
  std::string operator()(const op::RoiAlign& align) {
    return Add("samples", align.samples).Named(align.takes_max ? "roi_align_max" : "roi_align");
  }
  std::string operator()(const op::Conv& conv) { return AddConvolution(conv).Named("conv"); }
  std::string operator()(const op::ConvTranspose& conv) {
    return AddConvolution(conv).Named("conv_transpose");
  }
  std::string operator()(const op::MatMul& /*product*/) { return Named("matmul"); }
  std::string operator()(const op::Pool& pool) {
    return AddEach("size", pool.windows, &op::Window::size)
        .AddWindows(pool.windows)
        .Named(pool.kind == op::Pool::Kind::kMax ? "max_pool" : "average_pool");
  }
  std::string operator()(const op::Resample& resample) {
    std::vector<int> axes;
    std::vector<int> taps;
    for (const op::Resample::Axis& axis : resample.axes) {
      axes.push_back(axis.axis);
      taps.push_back(axis.taps);
    }
    return Add("axes", ListText(axes)).Add("taps", ListText(taps)).Named("resample");
  }
  std::string operator()(const op::Softmax& softmax) {
    if (softmax.zeroes_masked_rows) return Add("axis", softmax.axis).Named("safe_softmax");
    return Add("axis", softmax.axis).Named(softmax.logarithm ? "log_softmax" : "softmax");
  }
  std::string operator()(const op::Norm& norm) {
    return Add("axes", ListText(norm.axes))
        .Add("epsilon", norm.epsilon)
        .Named(norm.centered ? "norm" : "rms_norm");
  }
  std::string operator()(const op::Moments& moments) {
    return Add("axes", ListText(moments.axes)).Named("moments");
  }
  std::string operator()(const op::Recurrent& layer) {
    const auto formula = [](const Expression& expression) {
      return expression.empty() ? "" : Call({"x"})(op::Map{expression});
    };
    return Add("direction", kDirections[static_cast<int>(layer.direction)], "forward")
        .Add("gate", formula(layer.gate), layer.gate.empty() ? "" : "sigmoid(x)")
        .Add("candidate", formula(layer.candidate), "tanh(x)")
        .Add("output", formula(layer.output), layer.output.empty() ? "" : "tanh(x)")
        .Add("resets", layer.resets_product ? "product" : "")
        .Add("coupled", kCoupledGates[static_cast<int>(layer.coupled)])
        .Add("epsilon", layer.epsilon, 0)
        .Add("memory_limit", layer.memory_limit, 0)
        .Add("projection_limit", layer.projection_limit, 0)
        .Named(kCells[static_cast<int>(layer.cell)]);
  }

 private:
  static const char* NameOfCombine(op::Combine combine) {
    return kCombines[static_cast<int>(combine)];
  }

  Call& Add(const char* name, const absl::AlphaNum& value, const absl::AlphaNum& usual = "") {
    if (value.Piece() != usual.Piece()) words_.push_back(absl::StrCat(name, "=", value));
    return *this;
  }
  Call& AddEach(const char* name, const std::vector<op::Window>& windows,
                int64_t op::Window::*field) {
    Shape values;
    for (const op::Window& window : windows) values.push_back(window.*field);
    return Add(name, ListText(values), ListText(Shape(values.size(), op::Window().*field)));
  }
  Call& AddWindows(const std::vector<op::Window>& windows) {
    return AddEach("stride", windows, &op::Window::stride)
        .AddEach("dilation", windows, &op::Window::dilation)
        .AddEach("pad_before", windows, &op::Window::pad_before)
        .AddEach("pad_after", windows, &op::Window::pad_after);
  }
  template <typename Conv>
  Call& AddConvolution(const Conv& conv) {
    return Add("channel_axis", conv.channel_axis, 1)
        .Add("groups", conv.groups, 1)
        .AddWindows(conv.windows);
  }
  std::string Named(const std::string& name) const {
    return absl::StrCat(name, "(", absl::StrJoin(words_, ", "), ")");
  }

  Words words_;
};

std::string NodeText(const Node& node, absl::FunctionRef<std::string(ValueId)> name_of) {
  Words inputs;
  for (const ValueId input : node.inputs) inputs.push_back(name_of(input));
  return std::visit(Call(std::move(inputs)), node.op);
}

std::string ConditionText(const Condition& condition) {
  return absl::StrCat("require ", condition.left.Text(),
                      condition.is_equality ? " == " : " <= ", condition.right.Text());
}

std::string StatementText(const Graph& graph, const Statement& statement) {
  Words names;
  for (const int symbol : statement.symbols) names.push_back(graph.symbols[symbol].name);
  const Sizes sizes(statement.sizes.begin(), statement.sizes.end());
  switch (statement.kind) {
    case Statement::Kind::kLoad:
      return absl::StrCat("load %", statement.value, " from $", statement.target);
    case Statement::Kind::kStore:
      return absl::StrCat("store %", statement.value, " in $", statement.target);
    case Statement::Kind::kRead:
      return absl::StrCat("read ", ListText(names), " from %", statement.value);
    case Statement::Kind::kAssign:
      return absl::StrCat("assign ", ListText(names), " = ", ListText(sizes));
    case Statement::Kind::kCheck:
      return ConditionText(statement.conditions[0]);
    case Statement::Kind::kIf:
      return absl::StrCat("if ", sizes[0].Text());
    case Statement::Kind::kElse:
      return "else";
    case Statement::Kind::kLoop:
      return "loop";
    case Statement::Kind::kWhile:
      return absl::StrCat("while ", sizes[0].Text());
    case Statement::Kind::kEnd:
      break;
  }
  return "end";
}

const Port* InputOf(const Graph& graph, ValueId value) {
  for (const Port& port : graph.inputs) {
    if (port.value == value) return &port;
  }
  return nullptr;
}

}  // namespace

std::string GraphText(const Graph& graph) {
  const auto name_of = [](ValueId value) { return absl::StrCat("%", value); };
  std::string text;
  for (const Symbol& symbol : graph.symbols)
    absl::StrAppend(&text, "size ", Quoted(symbol.name), ": ", symbol.min, "..", symbol.max, "\n");
  for (const Condition& condition : graph.conditions.all())
    absl::StrAppend(&text, ConditionText(condition), "\n");
  auto statement = graph.statements.begin();
  for (ValueId value = 0;; ++value) {
    for (; statement != graph.statements.end() && statement->position == value; ++statement)
      absl::StrAppend(&text, StatementText(graph, *statement), "\n");
    if (value == graph.size()) break;
    const Node& node = graph[value];
    absl::StrAppend(&text, name_of(value), ": ", TypeWithShape(node.type), " = ",
                    NodeText(node, name_of));
    if (const Port* input = InputOf(graph, value)) absl::StrAppend(&text, " ", Quoted(input->name));
    const Origin& origin = graph.origins[node.origin];
    if (!origin.kind.empty()) {
      absl::StrAppend(&text, "  # ", absl::Utf8SafeCEscape(origin.kind),
                      origin.name.empty() ? "" : " " + Quoted(origin.name));
    }
    text += "\n";
  }
  for (const Port& port : graph.outputs) {
    absl::StrAppend(&text, "output ", Quoted(port.name), " = ", name_of(port.value), "\n");
  }
  return text;
}

std::string FormulaText(const Graph& graph, ValueId value) {
  if (const Port* input = InputOf(graph, value)) return input->name;
  return NodeText(graph[value], [&](ValueId input) { return FormulaText(graph, input); });
}

}  // namespace ingot
