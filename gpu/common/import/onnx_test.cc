#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/test_models.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"
#include "protozero/pbf_writer.hpp"

// The file format's corners, open shapes and dynamic batches. ONNX's own tests check the operators.
namespace ingot {
namespace {

using Names = std::vector<std::string>;
using Floats = std::vector<float>;

constexpr int kFloat = 1;
constexpr int kInt64 = 7;
constexpr int kBool = 9;
constexpr int kFloat16 = 10;
constexpr int kDouble = 11;
constexpr int kComplex = 14;

// A message is its fields one after another. The numbers are those of onnx.proto.
std::string Field(int number, const std::string& content) {
  std::string field;
  protozero::pbf_writer(field).add_string(number, content);
  return field;
}

std::string Field(int number, int64_t value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(number, value);
  return field;
}

template <typename T>
std::string Repeated(int number, const std::vector<T>& values) {
  std::string fields;
  for (const T& value : values) fields += Field(number, value);
  return fields;
}

std::string Attribute(const std::string& name, int type, const std::string& value) {
  return Field(5, Field(1, name) + value + Field(20, type));
}
std::string Int(const std::string& name, int64_t value) {
  return Attribute(name, 2, Field(3, value));
}
std::string Text(const std::string& name, const std::string& value) {
  return Attribute(name, 3, Field(4, value));
}
std::string Body(const std::string& name, const std::string& graph) {
  return Attribute(name, 5, Field(6, graph));
}
std::string Ints(const std::string& name, const Shape& values) {
  return Attribute(name, 7, Repeated(8, values));
}

// Nodes of one kind share their name, as they do in some real models.
std::string Op(const std::string& kind, const Names& inputs, const std::string& output,
               const std::string& attributes = "") {
  return Field(1, Repeated(1, inputs) + Field(2, output) + Field(3, "my" + kind) + Field(4, kind) +
                      attributes);
}

std::string Initializer(const std::string& name, int type, const Shape& shape,
                        const std::string& data) {
  return Field(5, Repeated(1, shape) + Field(2, type) + Field(8, name) + data);
}
std::string List(const std::string& name, const Shape& values) {
  return Initializer(name, kInt64, {static_cast<int64_t>(values.size())}, Repeated(7, values));
}
std::string Weights(const std::string& name, const Shape& shape, const Floats& values) {
  return Initializer(name, kFloat, shape, Field(4, BytesOf(values)));
}

// Each -1 becomes the symbol "n".
std::string Input(const std::string& name, const Shape& shape, int type = kFloat) {
  std::string dims;
  for (int64_t size : shape) dims += Field(1, size < 0 ? Field(2, "n") : Field(1, size));
  return Field(11, Field(1, name) + Field(2, Field(1, Field(1, type) + Field(2, dims))));
}
std::string Output(const std::string& name, int type = 0) {
  return Field(12, Field(1, name) + Field(2, Field(1, Field(1, type))));
}

// Its last output is "y". It imports an operator set that it does not use.
std::string Model(const std::string& graph, int opset = 18) {
  return Field(1, 8) + Field(7, graph + Output("y")) +
         Field(8, Field(1, "ai.onnx.ml") + Field(2, 99)) + Field(8, Field(2, opset));
}

absl::Status Refusal(const std::string& graph, const ImportOptions& options = {}) {
  return Import(FileOf(Model(graph)), options).status();
}

const std::string& ConvolutionGraph() {
  static const auto& graph = *new std::string(
      Input("w", {1, 1, 2}) + Input("x", {1, 1, 3}) + Weights("w", {1, 1, 2}, {1, 10}) +
      Weights("none", {0}, {}) + List("size", {1, 1, 6}) +
      Op("Conv", {"x", "w", ""}, "c", Text("auto_pad", "SAME_UPPER")) +
      Op("Resize", {"c", "", "none", "size"}, "y"));
  return graph;
}

// Flattens "x" into "flat" by shape arithmetic, as exporters do.
std::string Flatten() {
  return List("rest", {-1}) + Op("Shape", {"x"}, "n", Int("end", 1)) +
         Op("Concat", {"n", "rest"}, "s", Int("axis", 0)) + Op("Reshape", {"x", "s"}, "flat");
}

std::string BranchGraph() {
  return Input("x", {-1, 2}) + Flatten() + List("one", {1}) + Op("Equal", {"n", "one"}, "alone") +
         Op("If", {"alone"}, "y",
            Body("then_branch", Op("Neg", {"flat"}, "a") + Output("a")) +
                Body("else_branch", Output("flat")));
}

std::string ExternalModel(const std::string& location, const std::string& offset) {
  const std::string where = Field(13, Field(1, "location") + Field(2, location)) +
                            Field(13, Field(1, "offset") + Field(2, offset)) + Field(14, 1);
  return Model(Input("x", {2}) + Initializer("w", kFloat, {2}, where) + Op("Add", {"x", "w"}, "y"));
}

// One unit that adds each input to half of its last output, from 8 on.
std::string RnnGraph(const Shape& x, const std::string& lengths, const Names& outputs) {
  const std::string affine = Attribute("activations", 8, Field(9, "Affine"));
  return Input("x", x) + Weights("w", {1, 1, 1}, {1}) + Weights("r", {1, 1, 1}, {0.5}) +
         Weights("h", {1, 1, 1}, {8}) +
         Field(1, Repeated(1, Names{"x", "w", "r", "", lengths, "h"}) + Repeated(2, outputs) +
                      Field(4, "RNN") + affine);
}

TEST(OnnxTest, ARecurrentLayerIsNoLargerForMoreSteps) {
  const auto nodes = [](int64_t steps) {
    return Import(FileOf(Model(RnnGraph({steps, 1, 1}, "", {"y"}))), {}).value().size();
  };
  EXPECT_EQ(nodes(1'000'000), nodes(2));
  EXPECT_EQ(RunModel(FileOf(Model(RnnGraph({3, 1, 1}, "", {"y"})))), (Numbers{5, 4.5, 5.25}));
  EXPECT_EQ(RunModel(FileOf(Model(RnnGraph({1, 1, 1}, "", {"y"})))), Numbers{5});
}

TEST(OnnxTest, ARowOfLengthZeroEndsAsZerosButNoStepsKeepTheState) {
  const std::string lengths = Initializer("n", 6, {3}, Repeated(5, Shape{2, 0, 1}));
  EXPECT_EQ(RunModel(FileOf(Model(lengths + RnnGraph({2, 3, 1}, "n", {"", "y"})))),
            (Numbers{6.5, 0, 7}));
  EXPECT_EQ(RunModel(FileOf(Model(RnnGraph({0, 1, 1}, "", {"", "y"})))), Numbers{8});
}

TEST(OnnxTest, DynamicQuantizeLstmScalesItsWeights) {
  const auto codes = [](const std::string& name, const Shape& shape, const Shape& values) {
    return Initializer(name, 2, shape, Repeated(5, values));
  };
  const std::string quantized =
      codes("w", {1, 1, 4}, {11, 12, 13, 14}) + Weights("ws", {1}, {0.25}) +
      codes("wz", {1}, {10}) + codes("r", {1, 1, 4}, {2, 2, 2, 2}) +
      Weights("rs", {1, 4}, {1, 0.5, 0.25, 2}) + codes("rz", {1, 4}, {1, 3, 0, 2}) +
      Op("DynamicQuantizeLSTM", {"x", "w", "r", "", "", "", "", "", "ws", "wz", "rs", "rz"}, "y",
         Field(7, "com.microsoft"));
  const std::string floats = Weights("w", {1, 4, 1}, {0.25, 0.5, 0.75, 1}) +
                             Weights("r", {1, 4, 1}, {1, -0.5, 0.5, 0}) +
                             Op("LSTM", {"x", "w", "r"}, "y");
  EXPECT_EQ(RunModel(FileOf(Model(Input("x", {3, 2, 1}) + quantized))),
            RunModel(FileOf(Model(Input("x", {3, 2, 1}) + floats))));
}

TEST(ImportTest, SaysWhatAFileIsInstead) {
  const auto explained = [](const std::string& content) { return ReadPorts(FileOf(content)); };
  EXPECT_TRUE(FailsWith(explained(""), "empty"));
  EXPECT_TRUE(FailsWith(explained("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"));
  EXPECT_TRUE(FailsWith(explained("\n\n<!DOCTYPE html>"), "HTML"));
  EXPECT_TRUE(FailsWith(explained(std::string(2, 0) + "PK\x03\x04 hand.tflite"), ".task bundle"));
  EXPECT_TRUE(FailsWith(explained("PK\x03\x04 archive/data.pkl"), "PyTorch"));
  EXPECT_TRUE(FailsWith(explained("hello"), "not a TFLite or ONNX model"));
  EXPECT_TRUE(FailsWith(explained("\xef\xbb\xbf<HTML>"), "HTML"));
  // This header's length starts as an ONNX model does.
  EXPECT_TRUE(FailsWith(explained("\x08\x01" + std::string(6, 0) + "{\"w\":"), "safetensors"));
}

TEST(OnnxTest, ReadsOrdinaryOddities) {
  const ModelFile file = FileOf(Model(ConvolutionGraph()));
  EXPECT_EQ(ReadPorts(file)->inputs.size(), 1);
  EXPECT_EQ(RunModel(file), (Numbers{21, 21, 32, 32, 3, 3}));
}

TEST(OnnxTest, NodesMayComeInAnyOrder) {
  const std::string x = Input("x", {2});
  const std::string branches =
      Body("then_branch", Op("Add", {"a", "square"}, "b") + Op("Neg", {"x"}, "a") + Output("b")) +
      Body("else_branch", Output("x"));
  EXPECT_EQ(RunModel(FileOf(Model(x + List("one", {1}) + Op("If", {"one"}, "y", branches) +
                                  Op("Mul", {"twice", "twice"}, "square") +
                                  Op("Add", {"x", "x"}, "twice")))),
            (Numbers{3, 14}));
  EXPECT_TRUE(FailsWith(Refusal(x + Op("Add", {"x", "z"}, "y") + Op("Neg", {"y"}, "z")),
                        "tensor \"y\" has no value"));
}

TEST(OnnxTest, HalfModelsComputeInFloatAndKeepTheirPorts) {
  const ModelFile file = FileOf(
      Model(Input("x", {2}, kFloat16) + Initializer("w", kFloat16, {}, Field(5, 0x7800)) +
            Op("Mul", {"x", "w"}, "y") + Op("Div", {"y", "w"}, "z") + Output("z", kFloat16)));
  EXPECT_EQ(RunModel(file), (Numbers{1, 2}));  // 2 * 32768 is beyond float16.
  const Graph graph = *Import(file, {});
  EXPECT_EQ(graph[graph.outputs[0].value].type.scalar, ScalarType::kFloat16);
}

TEST(OnnxTest, DoublesInsideAModelComputeInFloat) {
  const std::string graph =
      Input("x", {2}) + Initializer("raw", kDouble, {2}, Field(9, BytesOf(Numbers{0.5, 3}))) +
      Initializer("typed", kDouble, {}, Field(10, BytesOf(Numbers{10}))) +
      Op("Cast", {"x"}, "wide", Int("to", kDouble)) + Op("Mul", {"wide", "raw"}, "product") +
      Op("Add", {"product", "typed"}, "sum") + Op("Cast", {"sum"}, "y", Int("to", kFloat));
  EXPECT_EQ(RunModel(FileOf(Model(graph))), (Numbers{10.5, 16}));
}

TEST(OnnxTest, PortsOfDoublesHoldFloats) {
  const ModelFile file =
      FileOf(Model(Input("x", {2}, kDouble) + Op("Neg", {"x"}, "y") + Output("y", kDouble)));
  EXPECT_EQ(ReadPorts(file)->inputs.at(0).scalar, ScalarType::kFloat32);
  EXPECT_EQ(RunModel(file).at(1), -2);
}

TEST(OnnxTest, OpenDimensionsNeedValues) {
  const std::string graph = Input("a", {-1, 1}) + Input("b", {1, -1}) + Op("Sub", {"a", "b"}, "y");
  EXPECT_TRUE(FailsWith(Refusal(graph, {{{"a", {2, 1}}}}), "--dim n=MIN..MAX"));
  EXPECT_TRUE(FailsWith(Refusal(graph, {{{"c", {2, 1}}}}), "no input \"c\"; it has \"a\", \"b\""));
  EXPECT_TRUE(FailsWith(Refusal(graph, {{{"a", {2}}}}), "does not fit"));
  EXPECT_EQ(RunModel(FileOf(Model(graph)), {{{"a", {2, 1}}, {"b", {1, 3}}}}),
            (Numbers{0, -1, -2, 1, 0, -1}));
}

TEST(OnnxTest, ShapesDecideBranches) {
  EXPECT_EQ(RunModel(FileOf(Model(BranchGraph())), {{{"x", {1, 2}}}}), (Numbers{-1, -2}));
  EXPECT_EQ(RunModel(FileOf(Model(BranchGraph())), {{{"x", {2, 2}}}}), (Numbers{1, 2, 3, 4}));
}

TEST(OnnxTest, TheTurnsOfALoopShareItsWeights) {
  const std::string body = Input("i", {}) + Input("c", {}) + Input("s", {}) +
                           Weights("w", {2}, {10, 20}) + Op("Add", {"s", "w"}, "t") + Output("c") +
                           Output("t");
  const ModelFile file = FileOf(Model(Input("x", {2}) + List("n", {3}) +
                                      Op("Loop", {"n", "", "x"}, "y", Body("body", body))));
  EXPECT_EQ(RunModel(file), (Numbers{31, 62}));
  EXPECT_EQ(Import(file, {})->size(), 5);  // The input, the weights and three sums.
}

TEST(OnnxTest, ExtremeSettingsKeepTheirMeaningAndConstantsTheirBits) {
  const std::string reversed = Input("x", {3}) + List("a", {INT64_MAX}) + List("b", {INT64_MIN}) +
                               List("axis", {0}) + List("step", {-1}) +
                               Op("Slice", {"x", "a", "b", "axis", "step"}, "y");
  EXPECT_EQ(RunModel(FileOf(Model(reversed))), (Numbers{3, 2, 1}));
  for (const std::string& value : {Int("value_int", 5e9), Ints("value_ints", {5'000'000'000})}) {
    EXPECT_EQ(RunModel(FileOf(Model(Op("Constant", {}, "y", value)))), Numbers{5e9});
  }
}

TEST(OnnxTest, KeepsEveryBitOfLargeConstants) {
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  const std::string large = List("large", {kLarge}) + Op("Sub", {"found", "large"}, "y");
  const std::string range = List("limit", {kLarge + 5}) + List("step", {2}) +
                            Op("Range", {"large", "limit", "step"}, "found");
  EXPECT_EQ(RunModel(FileOf(Model(large + range))), (Numbers{0, 2, 4}));
  const std::string padding = List("none", {kLarge + 7}) + List("pads", {1, 0}) +
                              Op("Pad", {"none", "pads", "large"}, "found");
  EXPECT_EQ(RunModel(FileOf(Model(large + padding))), (Numbers{0, 7}));
}

TEST(OnnxTest, ABackwardSliceToTheGreatestIntegerRunsToTheStart) {
  const std::string graph = Input("x", {3}) + List("from", {1}) + List("to", {INT64_MAX}) +
                            List("axis", {0}) + List("step", {-1}) +
                            Op("Slice", {"x", "from", "to", "axis", "step"}, "y");
  EXPECT_EQ(RunModel(FileOf(Model(graph))), (Numbers{2, 1}));
}

TEST(OnnxTest, ReadsTheNewestOperatorSets) {
  const std::string swish = Input("x", {2}) +
                            Op("Cast", {"x"}, "c", Int("to", kFloat) + Text("round_mode", "up")) +
                            Op("Swish", {"c"}, "y");
  const Numbers results = RunModel(FileOf(Model(swish, 27)));
  ASSERT_EQ(results.size(), 2);
  EXPECT_NEAR(results[1], 1.7615942, 1e-6);

  // A short mask hides the other keys, so both queries take the first value.
  const std::string attention = Input("x", {1, 1, 2, 2}) + Input("mask", {2, 1}) +
                                Op("Attention", {"x", "x", "x", "mask"}, "y");
  EXPECT_EQ(RunModel(FileOf(Model(attention, 24))), (Numbers{1, 2, 1, 2}));
}

TEST(OnnxTest, RefusesByName) {
  const std::string x = Input("x", {2}) + List("pads", {1, 1});
  EXPECT_TRUE(
      FailsWith(Refusal(x + Op("Adam", {"x"}, "d") +
                        Op("If", {"d"}, "y", Body("then_branch", Op("Momentum", {"x"}, "u")))),
                "2 operators are not supported: Adam (node \"myAdam\"), Momentum"));
  EXPECT_TRUE(FailsWith(Refusal(x + Op("Relu", {"x"}, "y", Int("leak", 1))),
                        "Relu (node \"myRelu\"): the attribute \"leak\""));
  EXPECT_TRUE(FailsWith(Refusal(x + Op("Pad", {"x", "pads"}, "y", Text("mode", "mean"))),
                        "the mode \"mean\""));
  EXPECT_TRUE(FailsWith(Refusal(x + Op("Cast", {"x"}, "y", Int("to", kComplex))), "complex64"));
  EXPECT_TRUE(FailsWith(Refusal(Input("y", {2}, kComplex)), "complex64"));
  EXPECT_TRUE(FailsWith(Refusal(x + Input("s", {1}, kInt64) + Op("Reshape", {"x", "s"}, "y")),
                        "depends on the input \"s\". Fix its value with --constant s=VALUE."));
  EXPECT_TRUE(
      FailsWith(Import(FileOf(Model(x + Op("Relu", {"x"}, "y"), 99)), {}), "operator set 99"));
}

TEST(OnnxTest, ARefusalListsEveryCauseAndNoConsequence) {
  const std::string graph =
      Input("x", {2}) + Input("from", {1}, kInt64) + Input("to", {1}, kInt64) +
      Input("wide", {2}, kComplex) + List("pads", {1, 1}) + Weights("w", {4}, {1, 2, 3, 4}) +
      Op("Pad", {"x", "pads"}, "padded", Text("mode", "mean")) + Op("Add", {"padded", "w"}, "sum") +
      Op("Adam", {"sum"}, "d") + Op("Reshape", {"x", "d"}, "r") +
      Op("Relu", {"r"}, "a", Int("leak", 1) + Int("cap", 1)) + Op("Abs", {"to"}, "end") +
      Op("Slice", {"a", "pads", "pads", "from", "end"}, "y");
  EXPECT_EQ(Refusal(graph), absl::UnimplementedError(
                                R"(the model is refused for 6 causes:
  1 operator is not supported: Adam (node "myAdam"). docs/operators.md lists those that are.
  input "wide": the type complex64 is not supported
  Pad (node "myPad"): the mode "mean" is not supported
  Relu (node "myRelu"): the attribute "cap" or "leak" is not supported
  Slice (node "mySlice"): a shape, setting or condition depends on the input "from". )"
                                R"(Fix its value with --constant from=VALUE.
  Slice (node "mySlice"): a shape, setting or condition depends on the input "to". )"
                                R"(Fix its value with --constant to=VALUE.)"));

  const std::string open = Input("x", {-1}) + Op("Adam", {"x"}, "y");
  EXPECT_TRUE(FailsWith(Refusal(open), "Adam (node"));
  EXPECT_TRUE(FailsWith(Refusal(open), "--dim n=MIN..MAX"));
}

TEST(OnnxTest, ACauseInALoopIsListedOnce) {
  const std::string body = Input("i", {}) + Input("c", {}) + Input("s", {}) +
                           Op("Relu", {"s"}, "t", Int("leak", 1)) + Output("c") + Output("t");
  EXPECT_EQ(
      Refusal(Input("x", {2}) + List("n", {3}) +
              Op("Loop", {"n", "", "x"}, "y", Body("body", body))),
      absl::UnimplementedError("Relu (node \"myRelu\"): the attribute \"leak\" is not supported"));
}

TEST(OnnxTest, ANodeWithoutANameGoesByItsFirstOutput) {
  const std::string node =
      Field(1, Field(1, "x") + Repeated(2, Names{"", "y"}) + Field(4, "Momentum"));
  EXPECT_TRUE(FailsWith(Refusal(Input("x", {2}) + node), "Momentum (node \"y\")"));
}

TEST(OnnxTest, ARefusedModelStillHasPorts) {
  const absl::StatusOr<DeclaredPorts> ports = ReadPorts(FileOf(
      Model(Input("x", {-1, 2}, kComplex) + Op("Adam", {"x"}, "y") + Output("x", kFloat16))));
  ASSERT_OK(ports.status());
  EXPECT_EQ(ports->inputs.at(0).unsupported_type, "complex64");
  EXPECT_EQ(ports->inputs.at(0).dimensions.at(0).symbol, "n");
  EXPECT_EQ(ports->outputs.at(0).scalar, ScalarType::kFloat16);
  EXPECT_FALSE(ports->outputs.at(0).has_rank);
  EXPECT_EQ(ports->outputs.at(1).name, "y");
}

TEST(OnnxTest, AConstantTakesAnInputsPlace) {
  const std::string sum = Input("x", {1, 2}) + Input("c", {-1, 2}) + Op("Add", {"x", "c"}, "y");
  const auto run = [&](const Tensor& value, const std::map<std::string, Shape>& shapes = {}) {
    return RunModel(FileOf(Model(sum)), {.input_shapes = shapes, .constants = {{"c", value}}});
  };
  const Tensor list = Tensor::OfInts({4}, {10, 20, 30, 40});
  EXPECT_EQ(run(list.Reshaped({2, 2})), (Numbers{11, 22, 31, 42}));
  EXPECT_EQ(run(list, {{"c", {2, 2}}}), (Numbers{11, 22, 31, 42}));
  EXPECT_EQ(run(Tensor::OfFloats({}, {0.5}), {{"c", {1, 2}}}), (Numbers{1.5, 2.5}));
  EXPECT_TRUE(FailsWith(Refusal(sum, {.constants = {{"c", list}}}), "give each a size: --dim n=N"));
  EXPECT_TRUE(FailsWith(Refusal(sum, {.constants = {{"d", list}}}), "it has \"x\", \"c\""));

  const std::string branch = Input("x", {-1, 2}) + Input("rate", {}, kInt64) +
                             Op("If", {"rate"}, "y",
                                Body("then_branch", Op("Neg", {"x"}, "a") + Output("a")) +
                                    Body("else_branch", Output("x")));
  const auto with_rate = [](float rate) {
    return ImportOptions{.max_batch = 4, .constants = {{"rate", Tensor::OfFloats({}, {rate})}}};
  };
  EXPECT_EQ(RunModel(FileOf(Model(branch)), with_rate(1)), (Numbers{-1, -2}));
  EXPECT_EQ(RunModel(FileOf(Model(branch)), with_rate(0)), (Numbers{1, 2}));
  EXPECT_EQ(Import(FileOf(Model(branch)), with_rate(0))->inputs.size(), 1);
  EXPECT_TRUE(FailsWith(Refusal(branch, with_rate(0.5)), "is int64, which cannot hold 0.5"));
}

TEST(OnnxTest, WhatOnlyDroppedOutputsNeedRefusesNothing) {
  const std::string scores =
      Field(1, Field(1, "x") + Repeated(2, Names{"mixed", "qk"}) + Field(4, "Relu"));
  const std::string graph = Input("x", {1, 1, 1, 2}) + List("one", {1}) + scores +
                            Op("Adam", {"x"}, "d") +
                            Op("If", {"one"}, "y",
                               Body("then_branch", Op("Neg", {"mixed"}, "a") + Output("a")) +
                                   Body("else_branch", Output("x"))) +
                            Output("d") + Output("qk") + Output("mixed");
  EXPECT_TRUE(FailsWith(Refusal(graph), "refused for 2 causes"));
  EXPECT_EQ(RunModel(FileOf(Model(graph)), {.outputs = {"y"}}), (Numbers{-1, -2}));
  EXPECT_EQ(RunModel(FileOf(Model(graph)), {.outputs = {"y", "mixed"}}), (Numbers{1, 2}));
  EXPECT_TRUE(FailsWith(Refusal(graph, {.outputs = {"z"}}),
                        "no output \"z\"; it has \"d\", \"qk\", \"mixed\", \"y\""));
}

TEST(OnnxTest, ExternalDataComesOnlyFromTheModelsFolder) {
  const std::string folder = NewTestFolder();
  const std::string path = folder + "/weights.bin";
  ASSERT_OK(WriteFileAtomically(path, "odd" + BytesOf(Floats{10, 20})));
  const auto model = [&](const std::string& location, const std::string& offset) {
    return FileOf(ExternalModel(location, offset), folder);
  };
  EXPECT_EQ(RunModel(model("weights.bin", "3")), (Numbers{11, 22}));
  EXPECT_EQ(*ExternalFiles(model("weights.bin", "3")), Names{path});
  EXPECT_TRUE(FailsWith(Import(model("weights.bin", "4"), {}), "past the end"));
  EXPECT_TRUE(FailsWith(Import(model("absent.bin", "3"), {}), "absent.bin"));
  ASSERT_OK(WriteFileAtomically(folder + "/pointer", "version https://git-lfs.github.com/spec/v1"));
  EXPECT_TRUE(FailsWith(Import(model("pointer", "4096"), {}), "git lfs pull"));
  for (const std::string& location : Names{path, "../weights.bin", "a/../../weights.bin", ""}) {
    EXPECT_TRUE(FailsWith(Import(model(location, "3"), {}), "model's own folder"));
    EXPECT_TRUE(FailsWith(ExternalFiles(model(location, "3")), "model's own folder"));
  }
}

TEST(OnnxTest, ALinkToExternalDataMayLeadOnlyToWhereTheModelIs) {
  const std::string store = NewTestFolder();
  const std::string folder = NewTestFolder();
  ASSERT_OK(WriteFileAtomically(store + "/weights", BytesOf(Floats{10, 20})));
  ASSERT_OK(WriteFileAtomically(store + "/model", ExternalModel("weights.bin", "0")));
  ASSERT_OK(WriteFileAtomically(folder + "/copy.onnx", ExternalModel("weights.bin", "0")));
  ASSERT_EQ(symlink((store + "/weights").c_str(), (folder + "/weights.bin").c_str()), 0);
  ASSERT_EQ(symlink((store + "/model").c_str(), (folder + "/link.onnx").c_str()), 0);
  EXPECT_EQ(RunModel(*MapModelFile(folder + "/link.onnx")), (Numbers{11, 22}));
  EXPECT_TRUE(FailsWith(Import(*MapModelFile(folder + "/copy.onnx"), {}), "model's own folder"));
}

TEST(OnnxTest, ExternalDataMayLieBesideALinkedModelsTarget) {
  const std::string store = NewTestFolder();
  const std::string link = NewTestFolder() + "/link.onnx";
  ASSERT_OK(WriteFileAtomically(store + "/weights.bin", BytesOf(Floats{10, 20})));
  ASSERT_OK(WriteFileAtomically(store + "/model", ExternalModel("weights.bin", "0")));
  ASSERT_EQ(symlink((store + "/model").c_str(), link.c_str()), 0);
  EXPECT_EQ(RunModel(*MapModelFile(link)), (Numbers{11, 22}));
  EXPECT_EQ(ExternalFiles(*MapModelFile(link))->size(), 1);
}

TEST(OnnxTest, RefusesToResizeNothing) {
  EXPECT_TRUE(FailsWith(Refusal(Input("x", {0}) + List("size", {4}) +
                                Op("Resize", {"x", "", "", "size"}, "y",
                                   Text("keep_aspect_ratio_policy", "not_smaller"))),
                        "a size or scale is out of range"));
}

std::string Real(const std::string& name, float value) {
  std::string field;
  protozero::pbf_writer(field).add_float(2, value);
  return Attribute(name, 1, field);
}

// The mean of a power of the numbers' distances from `center`.
double Moment(const Numbers& numbers, int power, double center = 0) {
  double sum = 0;
  for (const double number : numbers) sum += std::pow(number - center, power);
  return sum / static_cast<double>(numbers.size());
}

Numbers Drawn(const std::string& graph) { return RunInTurn(FileOf(Model(graph)), 1).at(0); }

// The limits are about four standard errors.
TEST(RandomTest, NumbersHaveTheirDistributions) {
  const std::string many = Ints("shape", {4000});
  const Numbers uniform = Drawn(Op("RandomUniform", {}, "y", many + Real("low", -1)));
  EXPECT_GE(std::ranges::min(uniform), -1);
  EXPECT_LT(std::ranges::max(uniform), 1);
  EXPECT_NEAR(Moment(uniform, 1), 0, 0.04);
  EXPECT_NEAR(Moment(uniform, 2), 1.0 / 3, 0.02);

  const Numbers normal =
      Drawn(Op("RandomNormal", {}, "y", many + Real("mean", 5) + Real("scale", 2)));
  EXPECT_NEAR(Moment(normal, 1), 5, 0.13);
  EXPECT_NEAR(Moment(normal, 2, 5), 4, 0.36);
  EXPECT_NEAR(Moment(normal, 4, 5), 48, 10);

  const Numbers coins =
      Drawn(Weights("p", {4000}, Floats(4000, 0.2)) + Op("Bernoulli", {"p"}, "y"));
  EXPECT_NEAR(Moment(coins, 1), 0.2, 0.026);

  const Numbers classes = Drawn(Weights("p", {1, 4}, {0.25, 0, 0.75, 0}) + Op("Log", {"p"}, "l") +
                                Op("Multinomial", {"l"}, "y", Int("sample_size", 4000)));
  EXPECT_NEAR(std::ranges::count(classes, 0), 1000, 110);
  EXPECT_EQ(std::ranges::count(classes, 0) + std::ranges::count(classes, 2), 4000);
}

TEST(RandomTest, OperatorsAreIndependent) {
  const std::string x = Input("x", {4000});
  const Numbers products = Drawn(x + Op("RandomNormalLike", {"x"}, "a") +
                                 Op("RandomNormalLike", {"x"}, "b") + Op("Mul", {"a", "b"}, "y"));
  EXPECT_NEAR(Moment(products, 1), 0, 0.064);
}

TEST(RandomTest, EachTurnOfALoopDrawsAnew) {
  const std::string body = Input("i", {}, kInt64) + Input("c", {}, kBool) +
                           Op("RandomUniform", {}, "r", Ints("shape", {1})) + Output("c") +
                           Output("r");
  const Numbers drawn = Drawn(List("n", {100}) + Op("Loop", {"n", ""}, "y", Body("body", body)));
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), 100);
}

TEST(RandomTest, AShorterRunDrawsTheStartOfALongerOne) {
  const Graph graph = *Import(FileOf(Model(Input("x", {-1}) + Op("RandomUniformLike", {"x"}, "y"))),
                              {.dims = {{"n", {0, 9}}}});
  Numbers longer = Interpret(graph, CountingInputs(graph, {9}))->front().ToDoubles();
  longer.resize(4);
  EXPECT_EQ(Interpret(graph, CountingInputs(graph, {4}))->front().ToDoubles(), longer);
}

TEST(OnnxTest, SuppressionWantsFourNumbersForABox) {
  EXPECT_TRUE(FailsWith(Refusal(Input("b", {1, 5, 3}) + Input("s", {1, 1, 5}) +
                                Op("NonMaxSuppression", {"b", "s"}, "y")),
                        "four numbers"));
}

TEST(OnnxTest, AFourierTransformsTablesGrowWithItsLength) {
  for (const int64_t length : {1 << 16, 10007}) {
    const Graph graph =
        *Import(FileOf(Model(Input("x", {1, length, 2}) + Op("DFT", {"x"}, "y"))), {});
    for (const Node& node : graph.nodes) EXPECT_LE(node.type.max().bytes(), 32 * length);
  }
}

TEST(OnnxTest, SurvivesDamage) {
  const std::string pooling =
      Input("x", {1, 1, 5}) +
      Op("MaxPool", {"x"}, "p",
         Ints("kernel_shape", {2}) + Ints("strides", {2}) + Int("ceil_mode", 1)) +
      List("at", {1}) + Op("Gather", {"p", "at"}, "y", Int("axis", 2));
  for (const std::string& graph : {ConvolutionGraph(), pooling}) {
    const std::string model = Model(graph);
    EXPECT_GT(ImportDamaged(model), model.size());
    for (size_t size = 0; size < model.size(); ++size)
      EXPECT_FALSE(Import(FileOf(model.substr(0, size)), {}).ok());
  }
}

TEST(OnnxTest, ALongChainOfShapeArithmeticNeedsNoDeepStack) {
  constexpr int kLength = 50'000;
  std::string graph = Input("x", {2}) + Op("Shape", {"x"}, "s0");
  for (int i = 0; i < kLength; ++i)
    graph += Op("Abs", {absl::StrCat("s", i)}, absl::StrCat("s", i + 1));
  EXPECT_EQ(RunModel(FileOf(Model(graph + Op("Reshape", {"x", absl::StrCat("s", kLength)}, "y")))),
            (Numbers{1, 2}));
}

// Tries the graph for a dynamic batch, with "x" of shape `batch` x 2 x 3.
absl::Status Batched(int64_t batch, const std::string& graph) {
  return Refusal(Input("x", {batch, 2, 3}) + List("zero", {0}) + graph, {.max_batch = 4});
}

TEST(DynamicBatchTest, RowsMayMergeWithOtherAxesAndComeBack) {
  const std::string graph = List("rows", {-1, 3}) + List("back", {2, -1, 3}) +
                            Op("Transpose", {"x"}, "t", Ints("perm", {1, 0, 2})) +
                            Op("Reshape", {"t", "rows"}, "r") + Op("Softmax", {"r"}, "s") +
                            Op("Reshape", {"s", "back"}, "b") +
                            Op("Transpose", {"b"}, "y", Ints("perm", {1, 0, 2}));
  EXPECT_OK(Batched(-1, graph));
  EXPECT_OK(Batched(1, graph));
}

TEST(DynamicBatchTest, AcceptsConstantsThatRepeatForEachRow) {
  EXPECT_OK(Batched(-1, Flatten() + Op("Shape", {"flat"}, "f") +
                            Op("ConstantOfShape", {"f"}, "token") +
                            Op("Concat", {"token", "flat"}, "y", Int("axis", 1))));
}

TEST(DynamicBatchTest, AcceptsAReshapeToOneRow) {
  const std::string graph = List("row", {1, 6}) + Op("Reshape", {"x", "row"}, "y");
  EXPECT_OK(Batched(1, graph));
  EXPECT_OK(Batched(-1, graph));
}

TEST(DynamicBatchTest, NamesTheOperatorThatPreventsIt) {
  for (int64_t batch : {-1, 1}) {
    EXPECT_TRUE(FailsWith(Batched(batch, Op("Softmax", {"x"}, "y", Int("axis", 0))),
                          "\"mySoftmax\") mixes the rows"));
    EXPECT_TRUE(
        FailsWith(Batched(batch, Op("ReduceMean", {"x", "zero"}, "m") + Op("Sub", {"x", "m"}, "y")),
                  "\"myReduceMean\") mixes"));
    EXPECT_TRUE(FailsWith(Batched(batch, Op("Transpose", {"x"}, "t") + Op("Relu", {"t"}, "y")),
                          "\"myTranspose\") keeps the batch from being axis 0 of output \"y\""));
  }
  EXPECT_TRUE(FailsWith(Batched(4, Op("Relu", {"x"}, "y")), "input \"x\""));
}

TEST(DynamicBatchTest, RefusesResultsThatDependOnTheBatch) {
  const std::string scale =
      Flatten() + Op("Cast", {"k"}, "f", Int("to", kFloat)) + Op("Mul", {"flat", "f"}, "y");
  EXPECT_TRUE(FailsWith(Batched(-1, Op("Size", {"x"}, "k") + scale),
                        "\"myCast\") gives a result that depends"));
  const std::string numbered = Op("Shape", {"x"}, "b", Int("end", 1)) + List("one", {1}) +
                               Op("Range", {"zero", "b", "one"}, "i") +
                               Op("Unsqueeze", {"i", "one"}, "k");
  EXPECT_TRUE(FailsWith(Batched(-1, numbered + scale), "\"myRange\") treats the rows"));
}

}  // namespace
}  // namespace ingot
