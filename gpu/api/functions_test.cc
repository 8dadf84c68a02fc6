// Models with several functions, which share weights and state.

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/tflite_test_writer.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using tflite::Builtin;
using tflite::Floats;

constexpr int kLength = 5000;

Floats Counting(float first) {
  Floats values(kLength);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// "add" adds its input times some weights to a total. "odd" has an unknown operator. "read" gives
// the total plus other weights, less the first, times its input, a number.
std::string TotalModel() {
  tflite::Writer w;
  const auto weights = [&](float first) {
    return w.Add({.shape = {kLength}, .data = BytesOf(Counting(first))});
  };
  const auto handle = [&] {
    return w.Apply(Builtin::VAR_HANDLE, {},
                   tflite::schema::CreateVarHandleOptionsDirect(w.out(), "", "total"),
                   {.type = tflite::ElementType::RESOURCE});
  };
  const auto apply = [&](Builtin code, const tflite::Ints& inputs) {
    return w.Apply(code, inputs, {}, {{kLength}});
  };
  int x = w.Add({{kLength}});
  const int total = handle();
  const int sum = apply(
      Builtin::ADD, {apply(Builtin::READ_VARIABLE, {total}), apply(Builtin::MUL, {x, weights(1)})});
  w.Emit(Builtin::ASSIGN_VARIABLE, {total, sum}, {});
  w.EndSubgraph({x}, {sum}, "add");

  x = w.Add({{1}});
  w.EndSubgraph({x}, {w.Apply(Builtin::CUSTOM, {x}, {}, {{1}}, "Bogus")}, "odd");

  w.Add({});  // So that its input has another name.
  x = w.Add({{1}});
  const int more = apply(Builtin::ADD, {apply(Builtin::READ_VARIABLE, {handle()}), weights(7)});
  w.EndSubgraph({x}, {apply(Builtin::MUL, {apply(Builtin::SUB, {more, weights(1)}), x})}, "read");
  return w.Finish();
}

absl::StatusOr<Model> CompileTotal(const Device& device, CompileOptions options = {}) {
  const std::string path = NewTestFolder() + "/total.tflite";
  EXPECT_OK(WriteFileAtomically(path, TotalModel()));
  options.cache.enabled = false;
  return Compile(device, path, options);
}

TEST(Functions, ShareWeightsAndState) {
  const std::vector<uint8_t> file = CompileTotal(OpenDevice("gl").value())->SaveToMemory().value();
  const Device device = OpenDevice("gl").value();
  const Model model = LoadFromMemory(device, file).value();
  EXPECT_EQ(model.functions(), (std::vector<std::string>{"add", "read"}));
  ASSERT_EQ(model.report().notes.size(), 1);
  EXPECT_TRUE(Mentions(model.report().notes[0], "function \"odd\" is left out"));
  EXPECT_NEAR(model.report().weight_bytes, 2 * kLength * sizeof(float), 512);

  const Model read = model.Function("read").value();
  EXPECT_EQ(read.inputs()[0].type.shape, Shape{1});
  Session session = read.NewSession().value();
  Floats y(kLength);
  for (int runs = 0; runs < 3; ++runs) {
    ASSERT_OK(session.Run({Floats{2}}, {y}));
    EXPECT_EQ(y[9], 2 * (runs * 10 + 6));
    ASSERT_OK(session.SetFunction("add"));
    ASSERT_OK(session.Run({Floats(kLength, 1)}, {y}));
    EXPECT_EQ(y[9], (runs + 1) * 10);
    ASSERT_OK(session.SetFunction("read"));
  }
  EXPECT_TRUE(FailsWith(session.SetFunction("odd"), R"(no function "odd"; it has "add", "read")"));
  session.Reset();
  ASSERT_OK(session.Run({Floats{1}}, {y}));
  EXPECT_EQ(y, Floats(kLength, 6));
  EXPECT_EQ(device.programs_compiled(), 0);
}

TEST(Functions, TakeTheOptionsForTheirOwnPorts) {
  const Device device = OpenDevice("gl").value();
  const ConstantInput zero = {.type = {ScalarType::kFloat32, {1}}, .bytes = {0, 0, 0, 0}};
  const Model model = CompileTotal(device, {.constants = {{"t1", zero}}}).value();
  EXPECT_EQ(model.inputs().size(), 1);
  EXPECT_EQ(model.Function("read")->inputs().size(), 0);
  EXPECT_TRUE(FailsWith(CompileTotal(device, {.constants = {{"t9", zero}}}), "no input \"t9\""));
  EXPECT_EQ(CompileTotal(device, {.function = "read"})->functions(),
            std::vector<std::string>{"read"});
  EXPECT_TRUE(FailsWith(CompileTotal(device, {.function = "odd"}), "Bogus"));
}

}  // namespace
}  // namespace ingot
