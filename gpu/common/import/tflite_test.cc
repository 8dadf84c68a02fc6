#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gpu/common/base/testing.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/test_models.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite_test_writer.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

// The file format's corners. tools/conformance checks each operator against TFLite itself.
namespace ingot::tflite {
namespace {

// A dense layer without a bias, whose weights [0 0 1 2; 3 4 0 0] are half floats in blocks of two.
std::string SparseModel() {
  Writer w;
  const int x = w.Add({{1, 4}});
  const auto list = [&](const Octets& values) {
    return schema::CreateUint8ListDirect(w.out(), &values).Union();
  };
  const std::vector levels = {
      schema::CreateSparseLevel(w.out(), false, 2),
      schema::CreateSparseLevel(w.out(), true, 0, schema::IndexList::Uint8List, list({0, 1, 2}),
                                schema::IndexList::Uint8List, list({1, 0})),
      schema::CreateSparseLevel(w.out(), false, 2)};
  const Ints order = {0, 1, 2};
  const Ints block_axes = {1};
  const int sparse =
      w.Add({.shape = {2, 4},
             .type = ElementType::FLOAT16,
             .data = BytesOf<uint16_t>({0x3c00, 0x4000, 0x4200, 0x4400}),
             .sparsity = schema::CreateSparsityDirect(w.out(), &order, &block_axes, &levels)});
  const int dense = w.Apply(Builtin::DENSIFY, {sparse}, {}, {.type = ElementType::FLOAT16});
  w.Apply(Builtin::FULLY_CONNECTED, {x, w.Apply(Builtin::DEQUANTIZE, {dense}), -1});
  return w.Finish();
}

// Pads the channels, upsamples with MediaPipe's operator, and flattens with a one-input RESHAPE.
std::string MediaPipeModel() {
  Writer w;
  const int x = w.Add({.shape = {1, 1, 2, 1}, .open_shape = {-1, 1, -1, 1}});
  const int margins = w.Add({{4, 2}, ElementType::INT32, BytesOf(Ints{0, 0, 0, 0, 0, 0, 1, 0})});
  const int weights = w.Add({{1, 1, 2, 2}, ElementType::FLOAT32, BytesOf(Floats{5, 1, 5, 10})});
  const int bias = w.Add({{1}, ElementType::FLOAT32, BytesOf(Floats{0.5})});
  const std::string options = BytesOf(Ints{1, 2, 1});
  const int larger =
      w.Apply(Builtin::CUSTOM, {w.Apply(Builtin::PAD, {x, margins}), weights, bias}, {}, {},
              "Convolution2DTransposeBias", {options.begin(), options.end()});
  const Ints shape = {1, -1};
  w.Apply(Builtin::RESHAPE, {larger}, schema::CreateReshapeOptionsDirect(w.out(), &shape));
  return w.Finish();
}

std::string QuantizedModel() {
  Writer w;
  const int x = w.Add({{1, 2}, ElementType::INT8, "", {0.5}, -1});
  const int weights = w.Add({{3, 2}, ElementType::INT4, "\x21\xf3\x77", {1, 0.25, 10}});
  w.Apply(Builtin::FULLY_CONNECTED, {x, weights}, {}, {{}, ElementType::INT8, "", {0.25}, 3});
  return w.Finish();
}

TEST(TfliteTest, ReadsSparseHalfWeightsAndAnAbsentBias) {
  EXPECT_EQ(RunModel(FileOf(SparseModel())), (Numbers{11, 11}));
}

TEST(TfliteTest, IgnoresAnArchiveAfterTheModel) {
  EXPECT_EQ(RunModel(FileOf(SparseModel() + "PK\x03\x04 labels.txt")), (Numbers{11, 11}));
}

TEST(TfliteTest, OpenDimensionsHaveDefaultsAndPropagate) {
  const ModelFile file = FileOf(MediaPipeModel());
  EXPECT_TRUE(ReadPorts(file)->inputs.front().dimensions[2].is_open());
  EXPECT_EQ(RunModel(file), (Numbers{1.5, 10.5, 2.5, 20.5}));
  EXPECT_EQ(RunModel(file, {{{"t0", {1, 1, 3, 1}}}}), (Numbers{1.5, 10.5, 2.5, 20.5, 3.5, 30.5}));
  EXPECT_TRUE(FailsWith(Import(file, {{{"t0", {1, 2, 3, 1}}}}),
                        "? x 1 x ? x 1, which 1x2x3x1 does not fit"));
}

TEST(TfliteTest, QuantizedResultsRoundAndSaturate) {
  const ModelFile file = FileOf(QuantizedModel());
  EXPECT_EQ(RunModel(file), (Numbers{19, 5, 127}));  // From 4, 0.375 and 175.
  EXPECT_EQ(Import(file, {})->outputs[0].quantization, (Quantization{0.25, 3}));
}

TEST(TfliteTest, ReadsWeightsInBlocks) {
  const auto model = [](int scales_tensor) {
    Writer w;
    const int x = w.Add({{1, 4}});
    w.Add({{1, 2}, ElementType::FLOAT16, BytesOf<uint16_t>({0x3c00, 0x4900})});  // 1 and 10.
    const int weights =
        w.Add({.shape = {1, 4},
               .type = ElementType::INT4,
               .data = "\x21\xf3",
               .blocks = schema::CreateBlockwiseScheme(w.out(), scales_tensor, -1, 2)});
    w.Apply(Builtin::FULLY_CONNECTED, {x, weights});
    return FileOf(w.Finish());
  };
  EXPECT_EQ(RunModel(model(1)), Numbers{1 * 1 + 2 * 2 + 3 * 30 - 4 * 10});
  EXPECT_TRUE(FailsWith(Import(model(9), {}), "blockwise quantization is damaged"));
}

TEST(TfliteTest, RefusesToGuessAMissingScale) {
  Writer w;
  w.Apply(Builtin::SQUEEZE, {w.Add({{1, 2}, ElementType::INT8, "", {0.5}})}, {},
          {.type = ElementType::INT8});
  EXPECT_TRUE(FailsWith(Import(FileOf(w.Finish()), {}), "no scale"));
}

TEST(TfliteTest, ABiasWithoutAScaleMustBeZero) {
  const auto model = [](int32_t bias) {
    Writer w;
    const int x = w.Add({{1, 1, 1, 1}, ElementType::INT8, "", {0.5}});
    const int weights = w.Add({{1, 1, 1, 1}, ElementType::INT8, "\x06", {0.5}});
    const int biases = w.Add({{1}, ElementType::INT32, BytesOf(Ints{bias})});
    w.Apply(Builtin::CONV_2D, {x, weights, biases},
            schema::CreateConv2DOptions(w.out(), schema::Padding::VALID, 1, 1),
            {{}, ElementType::INT8, "", {0.25}});
    return FileOf(w.Finish());
  };
  EXPECT_EQ(RunModel(model(0)), Numbers{6});
  EXPECT_TRUE(FailsWith(Import(model(4), {}), "bias without a scale"));
}

TEST(TfliteTest, TakesABoolInput) {
  Writer w;
  w.Apply(Builtin::LOGICAL_NOT, {w.Add({{2}, ElementType::BOOL})}, {}, {.type = ElementType::BOOL});
  EXPECT_EQ(RunModel(FileOf(w.Finish())), (Numbers{0, 0}));
}

TEST(TfliteTest, ReadsBuffersAfterTheFlatBufferInPlace) {
  Writer w;
  const int x = w.Add({{2}});
  const std::string weights = BytesOf(Floats{10, 20});
  w.Apply(Builtin::MUL, {x, w.Add({.shape = {2}, .data = weights, .in_trailer = true})});
  std::string model = w.Finish();
  model.resize(kTrailerOffset);
  EXPECT_TRUE(FailsWith(Import(FileOf(model), {}), "past the end"));

  const ModelFile file = FileOf(model + weights);
  EXPECT_EQ(RunModel(file), (Numbers{10, 40}));
  EXPECT_EQ((*Import(file, {}))[1].As<op::Constant>()->tensor.bytes().data(),
            file.bytes.data() + kTrailerOffset);
}

TEST(TfliteTest, ListsEveryUnsupportedOperatorBeforeOtherFaults) {
  Writer w;
  const int x = w.Add({{2}, ElementType::STRING});
  w.Apply(Builtin::CUSTOM,
          {w.Apply(Builtin::LSH_PROJECTION, {w.Apply(Builtin::LSH_PROJECTION, {x})})}, {}, {},
          "Warp");
  EXPECT_TRUE(
      FailsWith(Import(FileOf(w.Finish()), {}),
                "2 operators are not supported: LSH_PROJECTION (node \"t1\") and 1 more like it, "
                "Warp (node \"t3\")"));
}

// Output t2 is unsupported, t4 has an unsupported type, and t6 is -t0 in the shape that t1 gives.
std::string TroubledModel() {
  Writer w;
  const int x = w.Add({{2}});
  const int shape = w.Add({{2}, ElementType::INT32});
  const int unique = w.Apply(Builtin::LSH_PROJECTION, {x}, {}, {{2}});
  const int wide =
      w.Apply(Builtin::CAST, {w.Apply(Builtin::ABS, {unique})}, {}, {.type = ElementType::FLOAT64});
  w.Apply(Builtin::RESHAPE, {w.Apply(Builtin::NEG, {x}), shape});
  return w.Finish({x, shape}, {unique, wide});
}

TEST(TfliteTest, ARefusalListsEveryCause) {
  const ModelFile file = FileOf(TroubledModel());
  for (const char* cause : {"LSH_PROJECTION (node \"t2\")", "CAST (node \"t4\"): the type float64",
                            "RESHAPE (node \"t6\"): a shape, setting", "--constant t1=VALUE"}) {
    EXPECT_TRUE(FailsWith(Import(file, {}), cause));
  }
  EXPECT_EQ(ReadPorts(file)->outputs.at(1).unsupported_type, "float64");
}

TEST(TfliteTest, ConstantsAndDroppedOutputsLiftARefusal) {
  const ModelFile file = FileOf(TroubledModel());
  const ImportOptions options = {.constants = {{"t1", Tensor::OfInts({2}, {2, 1})}},
                                 .outputs = {"t6"}};
  EXPECT_EQ(RunModel(file, options), (Numbers{-1, -2}));
  const Graph graph = *Import(file, options);
  EXPECT_EQ(graph.inputs.size(), 1);
  EXPECT_EQ(graph[graph.outputs.at(0).value].type.shape, (Shape{2, 1}));
}

TEST(TfliteTest, NamesADamagedConstantAndItsReader) {
  Writer w;
  const int x = w.Apply(Builtin::NEG, {w.Add({{2}})});
  w.Apply(Builtin::MUL, {x, w.Add({.shape = {2}, .data = "odd"})});
  EXPECT_TRUE(FailsWith(Import(FileOf(w.Finish()), {}), "MUL (node \"t3\"): tensor \"t2\": "));
}

TEST(TfliteTest, NamesAnUnsupportedType) {
  Writer w;
  w.Apply(Builtin::CAST, {w.Add({{2}})}, {}, {.type = ElementType::FLOAT64});
  EXPECT_TRUE(FailsWith(Import(FileOf(w.Finish()), {}), "CAST (node \"t1\"): the type float64"));
}

TEST(TfliteTest, RefusesTooManyOperatorsAndVastSparseWeights) {
  Writer chain;
  int x = chain.Add({{1}});
  for (int i = 0; i <= 100'000; ++i) x = chain.Apply(Builtin::ABS, {x});
  EXPECT_TRUE(FailsWith(ReadPorts(FileOf(chain.Finish())), "limit of 100000 operators"));

  for (const auto& [rows, cause] : {std::pair(1 << 20, "bytes of expanded sparse weights"),
                                    std::pair(1 << 17, "damaged sparse layout")}) {
    Writer w;
    w.Add({{1}});
    const std::vector levels = {schema::CreateSparseLevel(w.out(), false, rows),
                                schema::CreateSparseLevel(w.out(), false, 1024)};
    const Ints order = {0, 1};
    w.Apply(Builtin::DENSIFY,
            {w.Add({.shape = {rows, 1024},
                    .sparsity = schema::CreateSparsityDirect(w.out(), &order, nullptr, &levels)})});
    EXPECT_TRUE(FailsWith(Import(FileOf(w.Finish()), {}), cause));
  }
}

using Runs = std::vector<Numbers>;

int Handle(Writer& w, const char* name) {
  return w.Apply(Builtin::VAR_HANDLE, {}, schema::CreateVarHandleOptionsDirect(w.out(), "", name),
                 {.type = ElementType::RESOURCE});
}

// "add" adds its input to a total that starts as [10, 20]. "scale" multiplies its input by that
// total, and by a variable that nothing changes. The last subgraph is of no use.
std::string TotalModel() {
  Writer w;
  w.Add({{2}});
  w.Emit(Builtin::CALL_ONCE, {}, {}, schema::CreateCallOnceOptions(w.out(), 2));
  const int total = Handle(w, "total");
  const int sum = w.Apply(Builtin::ADD, {0, w.Apply(Builtin::READ_VARIABLE, {total})});
  w.Emit(Builtin::ASSIGN_VARIABLE, {total, sum}, {});
  w.EndSubgraph({0}, {w.Apply(Builtin::READ_VARIABLE, {total}), w.Apply(Builtin::NEG, {0})}, "add");

  int product = w.Add({.shape = {2}, .open_shape = {-1}});
  for (const char* name : {"total", "gain"})
    product = w.Apply(Builtin::MUL, {product, w.Apply(Builtin::READ_VARIABLE, {Handle(w, name)})});
  w.EndSubgraph({0}, {product}, "scale");

  for (const auto& [name, start] : {std::pair("total", Floats{10, 20}), {"gain", Floats{3, 3}}}) {
    const int value = w.Add({.shape = {2}, .data = BytesOf(start)});
    w.Emit(Builtin::ASSIGN_VARIABLE, {Handle(w, name), value}, {});
  }
  w.EndSubgraph({}, {});

  w.Apply(Builtin::LSH_PROJECTION, {w.Add({{2}})});
  return w.Finish();
}

TEST(TfliteFunctionsTest, EverySignatureIsAFunction) {
  const ModelFile file = FileOf(TotalModel());
  EXPECT_EQ(*ListFunctions(file), (std::vector<std::string>{"add", "scale"}));
  EXPECT_TRUE(ListFunctions(FileOf(SparseModel()))->empty());
  EXPECT_EQ(RunInTurn(file, 1), (Runs{{11, 22}}));
  EXPECT_EQ(RunInTurn(file, 2, {.function = "scale"}), (Runs{{30, 120}, {30, 120}}));
  EXPECT_TRUE(FailsWith(Import(file, {.function = "sub"}),
                        "no function \"sub\"; it has \"add\", \"scale\""));
}

TEST(TfliteFunctionsTest, PortsAnswerToTheirSignaturesNames) {
  const ModelFile file = FileOf(TotalModel());
  const Graph graph = *Import(file, {.outputs = {"out1"}});
  EXPECT_EQ(graph.inputs[0].alias, "in0");
  EXPECT_EQ(graph.outputs[0].alias, "out1");
  const Tensor five = Tensor::OfFloats({}, {5});
  EXPECT_EQ(RunInTurn(file, 1, {.constants = {{"in0", five}}}), (Runs{{15, 25}}));
  EXPECT_TRUE(
      FailsWith(Import(file, {.constants = {{"in0", five}, {"t0", five}}}), "both of its names"));
}

TEST(TfliteVariablesTest, ThoseThatChangeAreStateOfAllFunctions) {
  const ModelFile file = FileOf(TotalModel());
  EXPECT_EQ(RunInTurn(file, 3), (Runs{{11, 22}, {12, 24}, {13, 26}}));
  for (const char* function : {"add", "scale"}) {
    const Graph graph = *Import(file, {.function = function});
    ASSERT_EQ(graph.states.size(), 1);
    EXPECT_EQ(graph.states[0].input, "total");
  }
  EXPECT_TRUE(FailsWith(Import(file, {.max_batch = 4}), "cannot be dynamic"));
}

TEST(TfliteVariablesTest, AFusedRecurrentLayerKeepsItsStateOnRequest) {
  Writer w;
  const auto number = [&](const Ints& shape, float value) {
    return w.Add({.shape = shape, .data = BytesOf(Floats{value})});
  };
  const Ints inputs = {w.Add({{1, 2, 1}}), number({1, 1}, 1), number({1, 1}, 0.5), number({1}, 0),
                       w.Add({.shape = {1, 1}, .is_variable = true})};
  w.Apply(Builtin::UNIDIRECTIONAL_SEQUENCE_RNN, inputs, schema::CreateSequenceRNNOptions(w.out()));
  const ModelFile file = FileOf(w.Finish());
  EXPECT_EQ(RunInTurn(file, 2), (Runs{{1, 2.5}, {1, 2.5}}));
  EXPECT_EQ(RunInTurn(file, 2, {.keeps_variables = true}), (Runs{{1, 2.5}, {2.25, 3.125}}));
}

TEST(TfliteVariablesTest, AreWrittenWhicheverOutputsAreKept) {
  const Graph graph = *Import(FileOf(TotalModel()), {.outputs = {"out1"}});
  EXPECT_EQ(Interpret(graph, CountingInputs(graph))->back().ToDoubles(), (Numbers{2, 4}));
}

TEST(TfliteVariablesTest, KeepTheirShapes) {
  Writer w;
  const int x = w.Add({{2}});
  const int log = Handle(w, "log");
  const int longer =
      w.Apply(Builtin::CONCATENATION, {w.Apply(Builtin::READ_VARIABLE, {log}, {}, {{1}}), x});
  w.Emit(Builtin::ASSIGN_VARIABLE, {log, longer}, {});
  EXPECT_TRUE(FailsWith(Import(FileOf(w.Finish()), {}), "changing a variable from float32 1 to"));
}

TEST(TfliteTest, PoolsWithIndicesAndUnpools) {
  Writer w;
  w.Add({{1, 3, 4, 1}});
  const Floats signs = {1, 1, -1, -1, -1, -1, 1, -1, -1, -1, -1, 1};
  const int x = w.Apply(Builtin::MUL, {0, w.Add({.shape = {3, 4, 1}, .data = BytesOf(signs)})});
  const std::string bytes = BytesOf(Ints{1, 2, 2, 2, 2, 0});
  const Octets options(bytes.begin(), bytes.end());
  const Ints pooled = {w.Add({}), w.Add({})};
  w.Emit(Builtin::CUSTOM, {x}, pooled, {}, "MaxPoolingWithArgmax2D", options);
  w.Apply(Builtin::CUSTOM, pooled, {}, {}, "MaxUnpooling2D", options);
  EXPECT_EQ(RunModel(FileOf(w.Finish())),
            (Numbers{0, 2, 0, 0, 0, 0, 7, 0, -9, 0, 0, 12, 0, 0, 0, 0}));
}

TEST(TfliteTest, ComplexNumbersMayBeMovedButNotLeave) {
  const auto model = [](Builtin last, ElementType type) {
    Writer w;
    const TensorSpec complex = {.type = ElementType::COMPLEX64};
    const int spectrum = w.Apply(Builtin::RFFT2D, {w.Add({{1, 4}}), w.List({1, 4})}, {}, complex);
    const int bins =
        w.Apply(Builtin::SLICE, {spectrum, w.List({0, 1}), w.List({1, 1})}, {}, complex);
    w.Apply(last, {bins}, {}, {.type = type});
    return FileOf(w.Finish());
  };
  EXPECT_EQ(RunModel(model(Builtin::REAL, ElementType::FLOAT32)), Numbers{-2});
  EXPECT_EQ(RunModel(model(Builtin::IMAG, ElementType::FLOAT32)), Numbers{2});
  EXPECT_TRUE(FailsWith(Import(model(Builtin::SQUEEZE, ElementType::COMPLEX64), {}), "complex64"));
}

TEST(TfliteTest, RandomOperatorsDrawAnewForEachRunAndSeed) {
  for (const Builtin code :
       {Builtin::RANDOM_UNIFORM, Builtin::RANDOM_STANDARD_NORMAL, Builtin::MULTINOMIAL}) {
    const auto draw = [code](int64_t seed, int64_t second_seed) {
      Writer w;
      const int x = w.Add({{8, 4}});
      w.Apply(code, code == Builtin::MULTINOMIAL ? Ints{x, w.Number(8)} : Ints{w.List({64})},
              schema::CreateRandomOptions(w.out(), seed, second_seed));
      return RunInTurn(FileOf(w.Finish()), 2);
    };
    const Runs runs = draw(1, 2);
    ASSERT_EQ(runs.at(0).size(), 64);
    EXPECT_NE(runs[0], runs[1]);
    EXPECT_EQ(runs, draw(1, 2));
    EXPECT_NE(runs, draw(2, 1));
  }
}

TEST(TfliteTest, SurvivesDamage) {
  for (const std::string& model :
       {SparseModel(), MediaPipeModel(), QuantizedModel(), TroubledModel(), TotalModel()}) {
    EXPECT_GT(ImportDamaged(model), model.size());
  }
}

}  // namespace
}  // namespace ingot::tflite
