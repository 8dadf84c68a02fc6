#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/test_models.h"
#include "gpu/common/import/tflite/schema_generated.h"
#include "gpu/common/import/tflite_test_writer.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/interpreter.h"
#include "gpu/common/ir/tensor.h"
#include "gtest/gtest.h"

// Whatever model is accepted for a dynamic batch must give, row by row, what it gives for the
// batch.
namespace ingot::tflite {
namespace {

constexpr int kMaxBatch = 5;

// Adds operators to a model whose tensor 0 is the input, and gives their result.
using Step = std::function<int(Writer&, int x)>;

ModelFile ModelOf(const std::vector<Step>& steps) {
  Writer w;
  int x = w.Add({.shape = {1, 2, 4}, .open_shape = {-1, 2, 4}});
  for (const Step& step : steps) x = step(w, x);
  w.Apply(Builtin::NEG, {x});
  return FileOf(w.Finish());
}

absl::StatusOr<Graph> ImportFor(const ModelFile& file, int64_t batch) {
  return Import(file, {.input_shapes = {{"t0", {batch, 2, 4}}}});
}

int Batch(Writer& w) { return w.SizeOf(0, 0); }
int AsFloat(Writer& w, int x) { return w.Apply(Builtin::CAST, {x}); }
int Ramp(Writer& w, int count) {
  return w.Compute(Builtin::RANGE, {w.Number(0), count, w.Number(1)});
}

// A list with an entry for each axis.
int ListWith(Writer& w, int rank, int axis, int entry, int others) {
  Ints entries(rank, w.Number(others));
  entries[axis] = entry;
  return w.Pack(entries);
}

int SliceOf(Writer& w, int x, int axis, int begin, int end, int step = 1) {
  return w.Apply(Builtin::STRIDED_SLICE,
                 {x, ListWith(w, axis + 1, axis, begin, 0), ListWith(w, axis + 1, axis, end, 999),
                  ListWith(w, axis + 1, axis, w.Number(step), 1)});
}

int RowsFirst(Writer& w, int x) {
  return w.Apply(Builtin::RESHAPE, {x, w.Pack({Batch(w), w.Number(-1)})});
}

Step RandomStep(std::minstd_rand& random, int rank) {
  const auto pick = [&](int count) { return static_cast<int>(random() % count); };
  const int axis = pick(rank);
  const int small = 1 + pick(4);
  const bool by_batch = pick(3) == 0;
  const auto amount = [=](Writer& w) { return by_batch ? Batch(w) : w.Number(small); };
  const auto along = [=](Writer& w, int x) {
    return w.Apply(Builtin::RESHAPE, {x, ListWith(w, rank, axis, w.Number(-1), 1)});
  };
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[pick(rank)]);
  const int other = pick(3);
  const std::vector<Step> steps = {
      RowsFirst,
      [=](Writer& w, int x) {
        return w.Apply(Builtin::TRANSPOSE, {x, w.List(order)});
      },
      [=](Writer& w, int x) {
        Ints shape = {w.Number(-1), w.Number(small % 2 + 1)};
        shape.insert(shape.begin() + other, amount(w));
        return w.Apply(Builtin::RESHAPE, {x, w.Pack(shape)});
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::RESHAPE, {x, w.List({-1, small})});
      },
      [=](Writer& w, int x) {
        return SliceOf(w, x, axis, w.Number(other == 0 ? 1 : 0), amount(w));
      },
      [=](Writer& w, int x) { return SliceOf(w, x, axis, amount(w), w.Number(999), 1 + other); },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::REVERSE_V2, {x, w.List({axis})});
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::CUMSUM, {x, w.Number(axis)});
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::TILE, {x, ListWith(w, rank, axis, amount(w), 1)});
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::GATHER, {x, w.List({0, 0})},
                       schema::CreateGatherOptions(w.out(), axis));
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::SOFTMAX, {x}, schema::CreateSoftmaxOptions(w.out(), 1));
      },
      [=](Writer& w, int x) {
        const Ints inputs = {x, w.List({axis})};
        return w.Apply(Builtin::SUB, {x, w.Apply(Builtin::MEAN, inputs,
                                                 schema::CreateReducerOptions(w.out(), true))});
      },
      [=](Writer& w, int x) {
        const int filled =
            w.Apply(Builtin::FILL, {w.Compute(Builtin::SHAPE, {x}), AsFloat(w, amount(w))});
        return w.Apply(Builtin::CONCATENATION, {x, filled},
                       schema::CreateConcatenationOptions(w.out(), axis));
      },
      [=](Writer& w, int x) {
        const int ramp = w.Compute(Builtin::MUL, {Ramp(w, w.SizeOf(x, axis)), amount(w)});
        return w.Apply(Builtin::ADD, {x, along(w, AsFloat(w, ramp))});
      },
      [=](Writer& w,
          int x) {  // A pattern that repeats along the axis, with the rows or across them.
        const int count = w.Compute(Builtin::FLOOR_DIV, {w.SizeOf(x, axis), w.Number(small)});
        const int pattern =
            w.Apply(Builtin::TILE, {AsFloat(w, Ramp(w, w.Number(small))), w.Pack({count})});
        return w.Apply(Builtin::ADD, {x, along(w, pattern)});
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::ADD,
                       {x, w.Apply(Builtin::RESHAPE, {0, w.Compute(Builtin::SHAPE, {x})})});
      },
      [=](Writer& w, int x) {
        return w.Apply(Builtin::BATCH_MATMUL, {x, x},
                       schema::CreateBatchMatMulOptions(w.out(), other == 0, other != 0));
      },
  };
  return steps[pick(static_cast<int>(steps.size()))];
}

// A model that has a result for every batch.
ModelFile RandomModel(std::minstd_rand& random) {
  std::vector<Step> steps;
  int rank = 3;
  const auto attempt = [&](Step step) {
    steps.push_back(std::move(step));
    const ModelFile file = ModelOf(steps);
    absl::StatusOr<Graph> graph = ImportFor(file, 1);
    for (int batch = 2; batch <= kMaxBatch && graph.ok(); ++batch) graph = ImportFor(file, batch);
    if (graph.ok()) {
      rank = (*graph)[graph->outputs[0].value].type.rank();
    } else {
      steps.pop_back();
    }
  };
  for (int left = 1 + static_cast<int>(random() % 5); left > 0; --left) {
    attempt(RandomStep(random, rank));
  }
  if (random() % 2 == 0) attempt(RowsFirst);
  return ModelOf(steps);
}

// Of the graph for one row, with its results one after another.
testing::AssertionResult RowsMakeTheBatch(const ModelFile& file, const Graph& one_row, int batch) {
  const absl::StatusOr<Graph> whole = ImportFor(file, batch);
  if (!whole.ok()) return testing::AssertionFailure() << whole.status();
  const Numbers input = MixedTensor({.shape = {batch, 2, 4}}).ToDoubles();
  Numbers joined;
  Shape shape;
  for (auto row = input.begin(); row != input.end(); row += 8) {
    const Tensor result =
        Interpret(one_row, {Tensor::OfDoubles({.shape = {1, 2, 4}}, Numbers(row, row + 8))})
            ->front();
    std::ranges::copy(result.ToDoubles(), std::back_inserter(joined));
    shape = result.shape();
  }
  shape[0] *= batch;
  return AreNear(Tensor::OfDoubles({.shape = shape}, joined),
                 Interpret(*whole, {MixedTensor({.shape = {batch, 2, 4}})})->front());
}

TEST(DynamicBatchTest, RandomModelsAreExactOrRefused) {
  const int count = FromEnvironment("INGOT_BATCH_MODELS", 600);
  int accepted = 0;
  for (int seed = 1; seed <= count; ++seed) {
    std::seed_seq sequence = {seed};
    std::minstd_rand random(sequence);
    const ModelFile file = RandomModel(random);
    const absl::StatusOr<Graph> one_row = Import(file, {.max_batch = kMaxBatch});
    if (!one_row.ok()) {
      EXPECT_TRUE(FailsWith(one_row, "the batch cannot be dynamic")) << "seed " << seed;
      continue;
    }
    ++accepted;
    for (int batch = 2; batch <= kMaxBatch; ++batch) {
      EXPECT_TRUE(RowsMakeTheBatch(file, *one_row, batch))
          << "seed " << seed << ", batch " << batch;
    }
  }
  EXPECT_GT(accepted, count / 4);
  EXPECT_LT(accepted, count * 3 / 4);
}

TEST(DynamicBatchTest, TheLargestBatchDecides) {
  const ModelFile file =
      ModelOf({[](Writer& w, int x) { return SliceOf(w, x, 0, w.Number(0), w.Number(3)); }});
  EXPECT_OK(Import(file, {.max_batch = 3}).status());
  EXPECT_TRUE(FailsWith(Import(file, {.max_batch = 4}), "STRIDED_SLICE"));
}

TEST(DynamicBatchTest, RefusesTheBatchInAValueWhoseFirstElementStays) {
  const ModelFile file = ModelOf({[](Writer& w, int x) {
    return w.Apply(Builtin::ADD,
                   {x, AsFloat(w, w.Compute(Builtin::MUL, {Ramp(w, w.Number(4)), Batch(w)}))});
  }});
  EXPECT_TRUE(FailsWith(Import(file, {.max_batch = 4}), "depends on the size of the batch"));
}

TEST(DynamicBatchTest, RefusesAModelThatServesOnlySomeBatches) {
  const ModelFile file = ModelOf({[](Writer& w, int x) {
    w.Apply(Builtin::ADD, {x, SliceOf(w, x, 0, w.Number(0), w.Number(2))});
    return x;
  }});
  EXPECT_OK(Import(file, {.max_batch = 2}).status());
  EXPECT_TRUE(FailsWith(Import(file, {.max_batch = 3}), "the batch cannot be dynamic: ADD"));
}

}  // namespace
}  // namespace ingot::tflite
