// What docs/numbers.md promises: exact integers, and bounds on each function's error.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/ir/reference.h"
#include "gpu/tests/harness.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

using op::Combine;
using Floats = std::numeric_limits<float>;

constexpr ScalarType kInt32 = ScalarType::kInt32;
constexpr ScalarType kInt64 = ScalarType::kInt64;
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();

class Int64 : public DeviceTest {
 protected:
  // The extremes, the edges of a word, and then numbers of every length.
  Tensor Numbers(const Shape& shape) {
    std::vector<int64_t> values = {kLeast,     kGreatest,     0,          -1,         1, 0x7fffffff,
                                   0x80000000, -0x80000001LL, 0xffffffff, 0x100000000};
    while (std::ssize(values) < ElementCount(shape)) {
      const auto bits = static_cast<int64_t>(engine_());
      values.push_back(bits >> engine_() % 64);
    }
    values.resize(ElementCount(shape));
    return Tensor::OfInt64s({kInt64, shape}, values);
  }
  ValueId Large(const Shape& shape) { return g.Given(Numbers(shape)); }

  TestGraph g;

 private:
  std::mt19937_64 engine_{1};
};

TEST_P(Int64, ElementWise) {
  const ValueId a = Large({61, 1});
  const ValueId b = Large({1, 63});
  for (const MapOp op : {MapOp::kNegate, MapOp::kAbs, MapOp::kSign})
    g.Check(absl::StrCat("operation ", static_cast<int>(op)), g.Map(op, {a}));
  for (const MapOp op :
       {MapOp::kAdd, MapOp::kSubtract, MapOp::kMultiply, MapOp::kDivide, MapOp::kRemainder,
        MapOp::kPower, MapOp::kMin, MapOp::kMax, MapOp::kLess, MapOp::kLessEqual, MapOp::kEqual,
        MapOp::kXor, MapOp::kShiftLeft, MapOp::kShiftRight}) {
    g.Check(absl::StrCat("operation ", static_cast<int>(op)), g.Map(op, {a, b}));
  }
  ExpectRight(g);
}

// A driver simplifies these, and may get that wrong.
TEST_P(Int64, Literals) {
  const ValueId x = Large({61});
  for (const double number : {-1, 1, 2}) {
    const ValueId literal = g.Scalar(kInt64, number);
    ValueId total = x;
    for (const MapOp op : {MapOp::kMultiply, MapOp::kDivide, MapOp::kRemainder})
      total = g.Map(MapOp::kAdd, {total, g.Map(op, {x, literal})});
    g.Check(absl::StrCat("with ", number), total);
  }
  ExpectRight(g);
}

TEST_P(Int64, Casts) {
  const ValueId x = Large({301});
  const ValueId floats = g.Cast(x, ScalarType::kFloat32);
  g.Check("through a float", g.Cast(floats, kInt64));
  g.Check("low word", g.Cast(x, kInt32));
  g.Check("bool", g.Cast(x, ScalarType::kBool));
  const ValueId narrow = g.Cast(g.Integers({301}, -2000000000, 2000000000), kInt64);
  g.Check("widened product", g.Map(MapOp::kMultiply, {narrow, narrow}));
  g.Check("hash",
          g.Map(MapOp::kRemainder, {g.Map(MapOp::kMultiply, {x, g.Constant(Numbers({301}))}),
                                    g.Scalar(kInt64, 1000003)}));
  ExpectRight(g);
  ExpectRight(g, {.fuse = false});
}

TEST_P(Int64, Movement) {
  const ValueId x = Large({5, 7});
  const ValueId small = g.Cast(g.Integers({5, 2}, -9, 9), kInt64);
  g.Check("itself", x);
  g.Check("padded", g.Pad(g.Transpose(x, {1, 0}), {1, 0}, {0, 2}, op::Border::kFill, -5e12));
  g.Check("joined", g.Add(op::Concat{1}, {small, x, g.Constant(Numbers({5, 3}))}));
  g.Check("gathered", g.Add(op::Gather{1}, {x, small}));
  g.Check("scattered", g.Add(op::Scatter{1}, {x, small, Large({5, 2})}));
  ExpectRight(g);
}

TEST_P(Int64, Combinations) {
  const ValueId x = Large({5, 13});
  const ValueId places = g.Integers({5, 13}, -13, 13);
  for (const Combine combine : {Combine::kSum, Combine::kProduct, Combine::kMin, Combine::kMax}) {
    const int number = static_cast<int>(combine);
    g.Check(absl::StrCat("reduce ", number), g.Add(op::Reduce{combine, {1}}, {x}));
    if (combine == Combine::kMin) continue;
    g.Check(absl::StrCat("scan ", number), g.Add(op::Scan{combine, 0}, {x}));
    g.Check(absl::StrCat("scatter ", number),
            g.Add(op::Scatter{1, false, combine}, {x, places, x}));
  }
  g.Check("greatest", g.Add(op::TopK{1, 1}, {x}));
  g.Check("least three", g.Add(op::TopK{1, 3, false}, {x}));
  ExpectRight(g);
}

TEST_P(Int64, SizesThatVary) {
  const Size length = g.Varying("length", {1, 9, 4});
  const ValueId x = g.Map(
      MapOp::kMultiply, {g.Integers({2, length}, -999999, 999999, kInt64), g.Scalar(kInt64, 1e11)});
  g.Check("running sum", g.Add(op::Scan{Combine::kSum, 1}, {x}));
  g.Check("greatest", g.Add(op::Reduce{Combine::kMax, {1}}, {x}));
  ExpectRight(g);
}

TEST_P(Int64, TokensAndMasksNeedNoMoreLaunchesThanInt32) {
  const auto launches = [&](ScalarType type) {
    TestGraph t;
    const ValueId mask = t.Integers({6, 1}, 0, 2, type);
    const ValueId table = t.Weights({9, 8});
    const ValueId words = t.Add(op::Gather{0}, {table, t.Integers({6, 1}, 0, 9, type)});
    const ValueId places = t.Add(op::Gather{0}, {table, t.Add(op::Scan{Combine::kSum, 0}, {mask})});
    t.Check("masked", t.Map(MapOp::kMultiply, {t.Map(MapOp::kAdd, {words, places}),
                                               t.Cast(mask, ScalarType::kFloat32)}));
    return ExpectRight(t).dispatches.size();
  };
  EXPECT_EQ(launches(kInt64), launches(kInt32));
}

struct Function {
  const char* name;
  MapOp op;
  double bound;  // Relative.
};

constexpr Function kFunctions[] = {
    {"floor", MapOp::kFloor, 0},        {"ceil", MapOp::kCeil, 0},
    {"round", MapOp::kRound, 0},        {"fmod", MapOp::kRemainder, 0},
    {"divide", MapOp::kDivide, 4e-7},   {"sqrt", MapOp::kSqrt, 4e-7},
    {"rsqrt", MapOp::kRsqrt, 4e-7},     {"exp", MapOp::kExp, 4e-7},
    {"expm1", MapOp::kExpm1, 1e-6},     {"log", MapOp::kLog, 1e-6},
    {"log1p", MapOp::kLog1p, 1e-6},     {"sin", MapOp::kSin, 1e-6},
    {"cos", MapOp::kCos, 1e-6},         {"tan", MapOp::kTan, 1e-6},
    {"asin", MapOp::kAsin, 1e-6},       {"acos", MapOp::kAcos, 1e-6},
    {"atan", MapOp::kAtan, 1e-6},       {"atan2", MapOp::kAtan2, 1e-6},
    {"sinh", MapOp::kSinh, 1e-6},       {"cosh", MapOp::kCosh, 1e-6},
    {"tanh", MapOp::kTanh, 1e-6},       {"asinh", MapOp::kAsinh, 1e-6},
    {"acosh", MapOp::kAcosh, 1e-6},     {"atanh", MapOp::kAtanh, 1e-6},
    {"erf", MapOp::kErf, 2e-6},         {"erfc", MapOp::kErfc, 2e-5},
    {"sigmoid", MapOp::kSigmoid, 1e-5}, {"pow", MapOp::kPower, 2e-5},
};

// Every binade, what lies near 1 and near multiples of pi / 2, and the range of activations.
std::vector<float> Arguments(int seed) {
  std::mt19937 engine(seed);
  std::vector<float> values = {0,  1, 2, 0.5f, Floats::max(), Floats::min(), Floats::infinity(),
                               NAN};
  for (uint32_t i = 0; i < 254 * 8; ++i)
    values.push_back(
        std::bit_cast<float>((i / 8 + 1) << 23 | static_cast<uint32_t>(engine() >> 9)));
  for (int i = 1; i < 1024; ++i) {
    const float noise = std::ldexp(static_cast<float>(engine()), -32);
    values.insert(values.end(), {1 + std::ldexp(noise - 0.5f, -(i % 24)), noise, 10 * noise,
                                 110 * noise, static_cast<float>(i * std::acos(0.0))});
  }
  for (size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
  std::shuffle(values.begin(), values.end(), engine);
  return values;
}

// A device may flush what is subnormal, and overflow within its error of the greatest float.
double RelativeError(double got, double exact) {
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) == std::isnan(exact) ? 0 : Floats::infinity();
  if (std::abs(exact) < 2 * Floats::min() && std::abs(got) < 4 * Floats::min()) return 0;
  const auto bounded = [](double x) {
    return std::clamp<double>(x, -Floats::max(), Floats::max());
  };
  return std::abs(bounded(got) / bounded(exact) - 1);
}

class Functions : public DeviceTest {
 protected:
  // A tensor for each of kFunctions.
  std::vector<Tensor> Evaluate(const compiler::Options& options) {
    TestGraph g;
    const ValueId first = g.Given(Tensor::OfFloats({std::ssize(x)}, x));
    const ValueId second = g.Given(Tensor::OfFloats({std::ssize(y)}, y));
    for (const Function& f : kFunctions)
      g.Check(f.name, ArityOf(f.op) == 1 ? g.Map(f.op, {first}) : g.Map(f.op, {first, second}));
    const GpuInfo& info = device().info();
    const compiler::Target target = {info, &DialectOf(info.api), &device()};
    return Results(compiler::Compile(g.Finished(), target, options).value(), g.runs()).at(0);
  }

  double Exact(const Function& f, int i) const {
    return reference::Apply(f.op, double{x[i]}, double{y[i]});
  }

  void ExpectWithin(double bound, const Function& f, const std::vector<double>& errors) {
    const auto worst = std::ranges::max_element(errors) - errors.begin();
    RecordProperty(f.name, absl::StrCat(errors[worst]));
    EXPECT_LE(errors[worst], bound) << f.name << " of " << x[worst] << " (and " << y[worst] << ")";
  }

  std::vector<float> x = Arguments(1);
  std::vector<float> y = Arguments(2);
};

TEST_P(Functions, AreAccurateOverTheirDomains) {
  const std::vector<Tensor> results = Evaluate({});
  for (int k = 0; k < results.size(); ++k) {
    std::vector<double> errors;
    for (int i = 0; i < x.size(); ++i)
      errors.push_back(RelativeError(results[k].DoubleAt(i), Exact(kFunctions[k], i)));
    ExpectWithin(kFunctions[k].bound, kFunctions[k], errors);
  }
}

TEST_P(Functions, StayWithinAHalfsRoundingInHalfPrecision) {
  for (float& divisor : y) divisor = std::clamp(divisor, -65504.0f, 65504.0f);
  const std::vector<Tensor> results = Evaluate({.allow_precision_loss = true});
  for (int k = 0; k < results.size(); ++k) {
    const Function& f = kFunctions[k];
    std::vector<double> errors;
    for (int i = 0; i < x.size(); ++i) {
      const double got = results[k].DoubleAt(i);
      const bool is_in_tail = f.op == MapOp::kErfc && std::abs(got - Exact(f, i)) <= 3e-6;
      errors.push_back(is_in_tail ? 0 : RelativeError(got, Exact(f, i)));
    }
    ExpectWithin(0x1p-11, f, errors);
  }
}

TEST_P(Functions, OfLimitsThatCrossTheLastOneHolds) {
  TestGraph g;
  const ValueId any = g.Floats({41}, -4, 4);
  std::vector<ValueId> results;
  // Every order of three limits, each from above or from below.
  std::vector<double> limits = {-1, 0, 2};
  do {
    for (int sides = 0; sides < 8; ++sides) {
      ValueId value = any;
      for (int i = 0; i < 3; ++i) {
        value = g.Map((sides >> i & 1) != 0 ? MapOp::kMin : MapOp::kMax,
                      {value, g.Scalar(ScalarType::kFloat32, limits[i])});
      }
      results.push_back(value);
    }
  } while (std::ranges::next_permutation(limits).found);
  g.Check("limited", g.Add(op::Concat{0}, results));
  ExpectRight(g);
}

INSTANTIATE_TEST_SUITE_P(On, Int64, testing::ValuesIn(TestDevices()), DeviceTestName);
INSTANTIATE_TEST_SUITE_P(On, Functions, testing::ValuesIn(TestDevices()), DeviceTestName);

}  // namespace
}  // namespace ingot
