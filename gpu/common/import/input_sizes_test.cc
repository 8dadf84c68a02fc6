#include "gpu/common/import/input_sizes.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/import/import_options.h"
#include "gpu/common/import/model_file.h"
#include "gpu/common/import/refusal.h"
#include "gpu/common/import/size_formula.h"
#include "gpu/common/ir/size.h"
#include "gpu/common/ir/tensor.h"
#include "gpu/common/ir/value_type.h"
#include "gtest/gtest.h"

namespace ingot {
namespace {

// A dimension is a number, or else a symbol.
DeclaredPort Declared(std::string name, const std::vector<std::string>& dimensions) {
  DeclaredPort port = {.name = std::move(name)};
  for (const std::string& text : dimensions) {
    int64_t size = 0;
    port.dimensions.push_back(absl::SimpleAtoi(text, &size) ? Dimension{.size = size}
                                                            : Dimension{.size = 0, .symbol = text});
  }
  return port;
}

// The shapes and then the symbols' ranges, or the error.
std::string Chosen(const std::vector<DeclaredPort>& inputs, const ImportOptions& options) {
  Refusal refusal;
  const std::optional<std::vector<Sizes>> shapes = ChooseSizes(inputs, options, refusal);
  EXPECT_EQ(shapes.has_value(), refusal.empty());
  if (!shapes) return std::string(refusal.status().message());
  std::vector<std::string> words;
  std::map<int, std::string> symbols;
  for (const Sizes& shape : *shapes) {
    words.push_back(ShapeText(shape));
    for (const Size& size : shape) {
      if (const Symbol* symbol = size.AsSymbol())
        symbols[symbol->id] = absl::StrCat(symbol->min, "..", symbol->max);
    }
  }
  for (const auto& [id, range] : symbols) words.push_back(absl::StrCat("#", id, "=", range));
  return absl::StrJoin(words, " ");
}

std::vector<DeclaredPort> Decoder() {
  return {Declared("mask", {"n", "past + new"}), Declared("ids", {"n", "new"}),
          Declared("cache", {"n", "past", "4"})};
}

TEST(InputSizesTest, ASymbolServesEveryAxisAndAFormulaFollowsFromItsParts) {
  EXPECT_EQ(Chosen(Decoder(), {.dims = {{"n", {1, 1}}, {"new", {1, 8}}, {"past", {0, 16}}}}),
            "1x{new + past} 1x{new} 1x{past}x4 #0=1..8 #1=0..16");
  EXPECT_EQ(Chosen(Decoder(), {.dims = {{"n", {2, 2}}, {"new", {3, 3}}, {"past", {0, 0}}}}),
            "2x3 2x3 2x0x4");
}

TEST(InputSizesTest, AFormulaThatIsGivenItselfIsASymbol) {
  EXPECT_EQ(
      Chosen(Decoder(),
             {.dims = {{"n", {1, 1}}, {"new", {1, 1}}, {"past", {0, 16}}, {"past + new", {1, 9}}}}),
      "1x{past + new} 1x1 1x{past}x4 #0=1..9 #1=0..16");
}

TEST(InputSizesTest, SoIsOneWithAPartThatNoAxisTells) {
  EXPECT_EQ(
      Chosen({Declared("x", {"2*half"}), Declared("y", {"2*half"})}, {.dims = {{"half", {1, 4}}}}),
      "{2*half} {2*half} #0=2..8");
}

TEST(InputSizesTest, AShapeOverridesSymbolsAndHasItsOwn) {
  EXPECT_EQ(Chosen({Declared("x", {"n", "n"}), Declared("y", {"n"}), Declared("z", {"n"})},
                   {.input_shapes = {{"z", {0}}},
                    .dims = {{"n", {1, 2}}},
                    .input_ranges = {{"x", {{0, 3}, {4, 5}}}}}),
            "{x.axis0}x{x.axis1} {n} 0 #0=0..3 #1=4..5 #2=1..2");
}

TEST(InputSizesTest, UnnamedDimensionsAreApartAndNamedByTheirPlace) {
  DeclaredPort x = Declared("x", {"?", "?"});
  x.dimensions[0].size = 7;
  EXPECT_EQ(Chosen({x}, {.dims = {{"x.axis1", {1, 2}}}}), "7x{x.axis1} #0=1..2");
}

TEST(InputSizesTest, AConstantMayFollowAnInputButMakesNoSymbol) {
  const std::vector<DeclaredPort> inputs = {Declared("types", {"n"}), Declared("ids", {"n"})};
  ImportOptions options = {.dims = {{"n", {1, 8}}},
                           .constants = {{"types", Tensor::OfFloats({}, {0})}}};
  EXPECT_EQ(Chosen(inputs, options), "{n} {n} #0=1..8");
  options.input_shapes["ids"] = {2};
  EXPECT_TRUE(Mentions(Chosen(inputs, options), "\"types\" is a --constant"));
}

TEST(InputSizesTest, OpenSizesShowTheLineThatServesThemAll) {
  std::vector<DeclaredPort> inputs = Decoder();
  inputs.push_back(Declared("it's", {"n", "3", "?"}));
  EXPECT_TRUE(
      Mentions(Chosen(inputs, {.dims = {{"n", {1, 2}}}}),
               ": --dim new=MIN..MAX --dim past=MIN..MAX --shape 'it'\\''s=1..2x3xMIN..MAX'"));
  EXPECT_TRUE(Mentions(Chosen({Declared("x", {"a + b"})}, {}), ": --dim 'a + b=MIN..MAX'"));
}

TEST(InputSizesTest, NamesWhatIsWrong) {
  const std::vector<std::pair<ImportOptions, std::string>> cases = {
      {{.dims = {{"m", {1, 2}}}}, R"(no dimension "m"; they have "n", "x.axis2")"},
      {{.dims = {{"n", {3, 2}}}}, "--dim n: 3..2 is an empty range"},
      {{.dims = {{"n", {-1, 2}}}}, "--dim n: -1..2 is out of range"},
      {{.dims = {{"n", {1, INT64_MAX}}}}, "is out of range"},
      {{.input_ranges = {{"x", {{1, 1}, {3, 3}, {2, 1}}}}}, "--shape x: 2..1 is an empty range"},
      {{.input_ranges = {{"x", {{1, 1}, {1, 3}, {1, 1}}}}}, "the model fixes axis 1 at 3"},
      {{.input_ranges = {{"x", {{1, 2}}}}}, "which 1..2 does not fit"},
      {{.input_shapes = {{"x", {1, 3, 1}}}, .input_ranges = {{"x", {}}}},
       "both a shape and ranges"},
      {{.dims = {{"x.axis2", {1, 2}}}, .max_batch = 2}, "Give the batch a range instead"},
      {{.input_ranges = {{"x", {{1, 2}, {3, 3}, {1, 1}}}}, .max_batch = 2},
       "Give the batch a range instead"},
  };
  for (const auto& [options, error] : cases) {
    EXPECT_TRUE(Mentions(Chosen({Declared("x", {"n", "3", "?"})}, options), error));
  }
}

std::optional<Size> Formula(absl::string_view text) {
  const std::map<absl::string_view, Size> names = {
      {"h", 13}, {"h2", 5}, {"h-1", 100}, {"two words", 2}, {"none", 0}};
  return EvaluateFormula(text, [&](absl::string_view name) {
    return names.contains(name) ? std::optional(names.at(name)) : std::nullopt;
  });
}

TEST(SizeFormulaTest, ComputesExactlyAndTakesTheLongestName) {
  const std::map<std::string, int64_t> cases = {{"h + h2 * 2", 23},
                                                {"(h + h2) * 2", 36},
                                                {"h - 1 - 2", 10},
                                                {"-h + 20", 7},
                                                {"floor(h/2 - 1/2) + 1", 7},
                                                {"h/2 + h2/2", 9},
                                                {"h//2 + h2//2", 8},
                                                {"2*ceiling(h/4)", 8},
                                                {"h/2", 6},
                                                {"h-1 + 1", 101},
                                                {"h-12", 1},
                                                {"h*two words", 26}};
  for (const auto& [text, size] : cases) EXPECT_EQ(Formula(text), Size(size)) << text;
}

TEST(SizeFormulaTest, OtherTextIsNoFormula) {
  for (const char* text :
       {"", "h", "-1", "w + 1", "h3", "h +", "(h", "h)", "h h", "h / none", "h * 99999999999"}) {
    EXPECT_EQ(Formula(text), std::nullopt) << text;
  }
  EXPECT_EQ(Formula(std::string(100'000, '(')), std::nullopt);
}

}  // namespace
}  // namespace ingot
