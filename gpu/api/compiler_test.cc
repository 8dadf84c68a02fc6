#include "gpu/api/compiler.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/api/runtime.h"
#include "gpu/api/testing/child_app.h"
#include "gpu/api/testing/support.h"
#include "gpu/api/testing/tiny_onnx.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/hash.h"
#include "gpu/common/base/testing.h"
#include "gtest/gtest.h"
#include "serialization/plan_file.h"
#include "serialization/tuning_file.h"

namespace ingot {
namespace {

// The same size, with some of the weights zero.
std::string RetrainedDigits() {
  std::string content = ContentOf(kDigits);
  return content.replace(content.size() / 4, 1024, 1024, '\0');
}

// An ONNX model whose output is its one weight, which lies in the file "weights".
std::string ModelWithExternalWeights() {
  using tiny_onnx::Number, tiny_onnx::Text;
  const std::string weight = Number(1, 1) + Number(2, 1) + Text(8, "w") + Number(14, 1) +
                             Text(13, Text(1, "location") + Text(2, "weights"));
  return tiny_onnx::ModelOf(Text(5, weight) + Text(12, Text(1, "w")));
}

class CacheTest : public testing::Test {
 protected:
  std::string Start(const char* hardship = "") const {
    return App(model_, cache_, hardship).Finish();
  }

  std::vector<std::string> Files() const {
    std::vector<std::string> paths;
    for (const std::string& name : NamesIn(cache_)) paths.push_back(cache_ + "/" + name);
    return paths;
  }

  // Leaves one entry, and gives its path.
  std::string Fill() const {
    EXPECT_TRUE(Mentions(Start(), "miss, right, compiled:"));
    return Files().at(0);
  }

  void FillAndEdit(const std::function<void(plan::Variant&)>& edit) const {
    const std::string entry = Fill();
    std::vector<plan::Variant> variants = plan::ReadFile(entry).value();
    edit(variants.at(0));
    ASSERT_OK(plan::WriteFile(variants, entry));
  }

  void ExpectHit(const char* hardship = "") const {
    EXPECT_TRUE(Mentions(Start(hardship), "hit, right, compiled nothing"));
    EXPECT_EQ(Files().size(), 1);
  }

  std::string model_ = kDigits;
  const std::string cache_ = NewTestFolder() + "/cache";
};

TEST_F(CacheTest, LaterStartsCompileNothingAndNeverRewriteTheEntry) {
  const std::string entry = Fill();
  const auto identity = [&] {
    struct stat status = {};
    stat(entry.c_str(), &status);
    return absl::StrCat(status.st_ino, " ", status.st_mtim.tv_nsec, HashOf(ContentOf(entry)).Hex());
  };
  const std::string before = identity();
  for (int start = 0; start < 3; ++start) ExpectHit();
  EXPECT_EQ(identity(), before);
}

TEST_F(CacheTest, EachFormatHasItsOwnEntryAndFile) {
  const Device device = OpenDevice(kDevice).value();
  CompileOptions options = {.cache = {.directory = cache_}};
  const Model plain = CompileOrLoad(device, kDigits, options).value();
  const std::string path = NewTestFolder() + "/digits.ingot";
  ASSERT_OK(plain.Save(path));
  const TensorInfo& input = plain.inputs()[0];
  options.input_shapes[input.name] = input.type.shape;
  for (const auto& [white, outcome] : {std::pair(16.0F, LoadOutcome::kCompiledAndCached),
                                       {32.0F, LoadOutcome::kCompiledAndCached},
                                       {16.0F, LoadOutcome::kNative}}) {
    options.input_formats[input.name] = {.layout = Layout::kNhwc4,
                                         .channel_axis = -1,
                                         .scalar = ScalarType::kUint8,
                                         .scale = {1 / white}};
    const Model model = CompileOrLoad(device, kDigits, options).value();
    EXPECT_EQ(model.report().outcome, outcome);
    EXPECT_EQ(model.report().dispatches, plain.report().dispatches);
    std::vector<uint8_t> rgba;
    for (const float ink : FloatsOf("testdata/digits_input.npy")) {
      rgba.insert(rgba.end(), {static_cast<uint8_t>(ink * white), 1, 2, 255});
    }
    std::vector<float> scores(10);
    EXPECT_OK(model.NewSession().value().Run({rgba}, {scores}));
    EXPECT_TRUE(IsRight(scores));
    EXPECT_FALSE(model.AddTo(path).ok());
  }
}

TEST_F(CacheTest, EachConstantHasItsOwnEntryAndFile) {
  const Device device = OpenDevice(kDevice).value();
  CompileOptions options = {.cache = {.directory = cache_}};
  const Model plain = CompileOrLoad(device, kDigits, options).value();
  const std::string path = NewTestFolder() + "/digits.ingot";
  ASSERT_OK(plain.Save(path));
  const TensorInfo& input = plain.inputs()[0];
  options.input_shapes[input.name] = input.type.shape;
  const std::vector<float> pixels = FloatsOf("testdata/digits_input.npy");
  const auto* start = reinterpret_cast<const uint8_t*>(pixels.data());
  const ConstantInput drawn = {.type = input.type, .bytes = {start, start + input.type.bytes()}};
  const ConstantInput blank = {.type = input.type,
                               .bytes = std::vector<uint8_t>(input.type.bytes())};
  for (const auto& [value, outcome] : {std::pair(&drawn, LoadOutcome::kCompiledAndCached),
                                       {&blank, LoadOutcome::kCompiledAndCached},
                                       {&drawn, LoadOutcome::kNative}}) {
    options.constants[input.name] = *value;
    const Model model = CompileOrLoad(device, kDigits, options).value();
    EXPECT_EQ(model.report().outcome, outcome);
    std::vector<float> scores(10);
    EXPECT_OK(model.NewSession().value().Run({}, {scores}));
    EXPECT_EQ(static_cast<bool>(IsRight(scores)), value == &drawn);
    EXPECT_FALSE(model.AddTo(path).ok());
  }
  options.constants[input.name].bytes.pop_back();
  EXPECT_TRUE(FailsWith(CompileOrLoad(device, kDigits, options), "255 bytes"));
}

TEST_F(CacheTest, AReadOnlyFolderWorks) {
  chmod(Fill().c_str(), 0400);
  chmod(cache_.c_str(), 0500);
  ExpectHit("no privileges");
  model_ = NewTestFolder() + "/other.tflite";
  ASSERT_OK(WriteFileAtomically(model_, ContentOf(kDigits) + "more"));
  const std::string report = Start("no privileges");
  EXPECT_TRUE(Mentions(report, "off, right"));
  EXPECT_TRUE(Mentions(report, "Permission denied"));
  chmod(cache_.c_str(), 0700);
}

TEST_F(CacheTest, AnOlderCompilersEntryIsReplacedOnceButLoadsAsAFile) {
  FillAndEdit([](plan::Variant& variant) { variant.compiler = "older"; });
  EXPECT_OK(Classify(Load(OpenDevice(kDevice).value(), Files().at(0)).value()));
  EXPECT_TRUE(Mentions(Start(), "miss, right, compiled: compiled to replace"));
  ExpectHit();
}

TEST_F(CacheTest, ANewDriverRebuildsOnceAndKeepsTheTuning) {
  FillAndEdit([](plan::Variant& variant) {
    variant.driver = "older";
    variant.is_tuned = true;
  });
  EXPECT_TRUE(Mentions(Start(), "rebuilt, right, compiled:"));
  ExpectHit();
  EXPECT_TRUE(plan::ReadFile(Files().at(0)).value().at(0).is_tuned);
}

TEST_F(CacheTest, ARetrainedModelWithTheSameSizeAndTimeIsNoticed) {
  model_ = NewTestFolder() + "/digits.tflite";
  const timespec times[2] = {{1000, 0}, {1000, 0}};
  const auto write_model = [&](const std::string& content) {
    ASSERT_OK(WriteFileAtomically(model_, content));
    ASSERT_EQ(utimensat(AT_FDCWD, model_.c_str(), times, 0), 0);
  };
  write_model(ContentOf(kDigits));
  Fill();
  write_model(RetrainedDigits());
  EXPECT_TRUE(Mentions(Start(), "miss, different"));
}

TEST_F(CacheTest, NewWeightsInAnExternalFileAreNoticed) {
  const std::string folder = NewTestFolder();
  ASSERT_OK(WriteFileAtomically(folder + "/model.onnx", ModelWithExternalWeights()));
  const Device device = OpenDevice(kDevice).value();
  for (const float value : {1.0F, 2.0F}) {
    const absl::string_view bytes(reinterpret_cast<const char*>(&value), sizeof(value));
    ASSERT_OK(WriteFileAtomically(folder + "/weights", bytes));
    const Model model =
        CompileOrLoad(device, folder + "/model.onnx", {.cache = {.directory = cache_}}).value();
    std::vector<float> output(1);
    ASSERT_OK(model.NewSession().value().Run({}, {output}));
    EXPECT_EQ(output[0], value);
  }
}

TEST_F(CacheTest, TuningOutlivesTheWeightsAndMakesCompilingRepeatable) {
  const std::string folder = NewTestFolder();
  CompileOptions options = {
      .tuning = Tuning::kFast, .cache = {.directory = cache_}, .export_tuning = folder + "/tuning"};
  // Which candidates win does not matter here, only whether any are built to be timed.
  const auto compile = [&](const std::string& path, bool expect_timing) {
    const Device device = OpenDevice(kDevice).value();
    const Model model = Compile(device, path, options).value();
    EXPECT_TRUE(model.report().is_tuned);
    EXPECT_EQ(device.programs_compiled() > model.report().dispatches, expect_timing);
    return HashOf(model.SaveToMemory().value()).Hex();
  };
  const std::string tuned = compile(kDigits, true);
  ASSERT_OK(WriteFileAtomically(folder + "/retrained", RetrainedDigits()));
  EXPECT_NE(compile(folder + "/retrained", false), tuned);
  options = {
      .tuning = Tuning::kFast, .cache = {.enabled = false}, .import_tuning = folder + "/tuning"};
  EXPECT_EQ(compile(kDigits, false), tuned);
}

TEST_F(CacheTest, ADamagedEntryIsRebuiltButANamedFileIsAnError) {
  const std::string entry = Fill();
  const std::string whole = ContentOf(entry);
  std::string flipped = whole;
  flipped.back() ^= 1;
  const Device device = OpenDevice(kDevice).value();
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), std::string(), flipped}) {
    ASSERT_OK(WriteFileAtomically(entry, damaged));
    EXPECT_TRUE(FailsWith(Load(device, entry), entry + ": the file is damaged"));
    EXPECT_TRUE(Mentions(Start(), "miss, right, compiled: compiled to replace"));
    ExpectHit();
  }
}

TEST_F(CacheTest, EightProcessesOfWhichSomeAreKilledLeaveOneEntry) {
  std::vector<App> survivors;
  std::vector<App> victims;
  for (int count = 0; count < 4; ++count) {
    survivors.emplace_back(model_, cache_);
    victims.emplace_back(model_, cache_, count == 0 ? "killed while writing" : "");
  }
  for (int count = 1; count < 4; ++count) {
    victims[count].Kill();
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
  }
  for (const App& app : survivors) EXPECT_TRUE(Mentions(app.Finish(), ", right, "));
  int killed = 0;
  for (const App& app : victims) killed += app.Finish() == "killed";
  EXPECT_GT(killed, 0);
  ExpectHit();
}

TEST_F(CacheTest, AKillInTheMiddleOfTheWriteLeavesNothingBehind) {
  EXPECT_EQ(Start("killed while writing"), "killed");
  EXPECT_EQ(access(cache_.c_str(), F_OK), 0);  // It got as far as storing.
  Fill();
  ExpectHit();
}

TEST_F(CacheTest, WithAFullDiskOrNoHomeTheModelRunsAndSaysWhy) {
  const std::string report = Start("full disk");
  EXPECT_TRUE(Mentions(report, "off, right, compiled: not cached"));
  EXPECT_TRUE(Mentions(report, "File too large"));
  EXPECT_TRUE(Files().empty());
  EXPECT_TRUE(Mentions(App(model_, "", "no home").Finish(),
                       "off, right, compiled: not cached: there is no home folder"));
}

TEST_F(CacheTest, WithoutOpenClTheDefaultDeviceIsOpenGl) {
  EXPECT_TRUE(Mentions(App(model_, cache_, "no OpenCL", "").Finish(), "miss, right"));
  EXPECT_EQ(plan::ReadFile(Files().at(0)).value().at(0).api, GpuApi::kOpenGl);
}

TEST_F(CacheTest, OptionsHaveEntriesOfTheirOwnWithinTheLimit) {
  const Device device = OpenDevice(kDevice).value();
  CompileOptions options = {.cache = {.directory = cache_}};
  const auto outcome = [&] {
    return CompileOrLoad(device, kDigits, options).value().report().outcome;
  };
  EXPECT_EQ(outcome(), LoadOutcome::kCompiledAndCached);
  const std::string first = Files().at(0);
  options.cache.max_bytes = std::ssize(ContentOf(first)) * 3 / 2;
  options.in_place = false;
  EXPECT_EQ(outcome(), LoadOutcome::kCompiledAndCached);
  EXPECT_EQ(outcome(), LoadOutcome::kNative);
  ASSERT_EQ(Files().size(), 1);
  EXPECT_NE(Files()[0], first);

  ASSERT_OK(ClearCache(options.cache));
  options.cache.enabled = false;
  EXPECT_EQ(outcome(), LoadOutcome::kCompiled);
  EXPECT_TRUE(Files().empty());
}

TEST_F(CacheTest, ImportedTuningIsKeptAndExportedAgain) {
  const std::string folder = NewTestFolder();
  const plan::TuningResults results = {{"0a", "direct"}};
  ASSERT_OK(plan::WriteTuningFile(results, folder + "/in"));
  const Device device = OpenDevice(kDevice).value();
  const CacheOptions cache = {.directory = cache_};
  ASSERT_OK(Compile(device, kDigits, {.cache = cache, .import_tuning = folder + "/in"}).status());
  ASSERT_OK(Compile(device, kDigits, {.cache = cache, .export_tuning = folder + "/out"}).status());
  EXPECT_EQ(plan::ReadTuningFile(folder + "/out").value(), results);
  EXPECT_TRUE(FailsWith(Compile(device, kDigits, {.cache = cache, .import_tuning = kDigits}),
                        "not a file of tuning results"));
}

TEST_F(CacheTest, CompilingTwiceGivesIdenticalBytes) {
  for (const char* device : {"cl:pocl", "cl:rusticl", "gl:llvmpipe"}) {
    std::vector<std::string> digests;
    for (int time = 0; time < 2; ++time) {
      EXPECT_TRUE(Mentions(App(model_, cache_, "cold drivers", device).Finish(), "miss, right"));
      digests.push_back(HashOf(ContentOf(Files().at(0))).Hex());
      ASSERT_OK(ClearCache({.directory = cache_}));
    }
    EXPECT_EQ(digests[0], digests[1]) << device;
  }
}

TEST_F(CacheTest, OnPoclManyStartAtOnceAndEvenTheFirstLaunchCompilesNothing) {
  EXPECT_TRUE(Mentions(App(model_, cache_, "", "cl:pocl").Finish(), "miss, right"));
  // Without the bitcode it has nothing to compile from.
  EXPECT_FALSE(Mentions(ContentOf(Files().at(0)), "program.bc"));
  std::vector<App> apps;
  for (int count = 0; count < 8; ++count)
    apps.emplace_back(model_, cache_, "cold drivers", "cl:pocl");
  for (const App& app : apps) EXPECT_TRUE(Mentions(app.Finish(), "hit, right, compiled nothing"));
}

TEST_F(CacheTest, OnOpenClTooANewDriverOrDamageReplacesTheEntryOnce) {
  const auto start = [&] { return App(model_, cache_, "", "cl:pocl").Finish(); };
  EXPECT_TRUE(Mentions(start(), "miss, right"));
  const std::string entry = Files().at(0);
  std::vector<plan::Variant> variants = plan::ReadFile(entry).value();
  variants.at(0).driver = "older";
  ASSERT_OK(plan::WriteFile(variants, entry));
  EXPECT_TRUE(Mentions(start(), "rebuilt, right"));
  EXPECT_TRUE(Mentions(start(), "hit, right, compiled nothing"));
  ASSERT_OK(WriteFileAtomically(entry, ContentOf(entry).substr(0, 1000)));
  EXPECT_TRUE(Mentions(start(), "miss, right, compiled: compiled to replace"));
  EXPECT_TRUE(Mentions(start(), "hit, right, compiled nothing"));
}

TEST_F(CacheTest, BytesShareTheirEntryWithTheFileAndOtherBytesDoNot) {
  const Device device = OpenDevice(kDevice).value();
  const CompileOptions options = {.cache = {.directory = cache_}};
  const auto outcome = [&](const std::string& bytes) {
    return CompileOrLoadFromMemory(device, AsBytes(bytes), options).value().report().outcome;
  };
  EXPECT_EQ(outcome(ContentOf(kDigits)), LoadOutcome::kCompiledAndCached);
  EXPECT_EQ(outcome(ContentOf(kDigits)), LoadOutcome::kNative);
  EXPECT_EQ(CompileOrLoad(device, kDigits, options).value().report().outcome, LoadOutcome::kNative);
  EXPECT_EQ(outcome(RetrainedDigits()), LoadOutcome::kCompiledAndCached);
}

TEST_F(CacheTest, AStoppedCompileIsCancelledAndTheNextOneWorks) {
  const Device device = OpenDevice(kDevice).value();
  CompileOptions options = {
      .tuning = Tuning::kFast, .cache = {.directory = cache_}, .should_stop = [] { return true; }};
  EXPECT_TRUE(absl::IsCancelled(CompileOrLoad(device, kDigits, options).status()));
  EXPECT_EQ(device.programs_compiled(), 0);

  options.should_stop = [] { return false; };
  const Model model = CompileOrLoad(device, kDigits, options).value();
  EXPECT_EQ(model.report().outcome, LoadOutcome::kCompiledAndCached);
  EXPECT_TRUE(model.report().is_tuned);
  EXPECT_OK(Classify(model));
}

TEST(Compiler, BytesNeedNoAlignmentAndMayGoAfterTheCall) {
  const CompileOptions options = {.cache = {.enabled = false}};
  const auto digest = [](const Model& model) { return HashOf(model.SaveToMemory().value()).Hex(); };
  // Each has a device of its own, as a driver's code may depend on what it has built before.
  const auto device = [] { return OpenDevice(kDevice).value(); };
  const std::string from_file = digest(Compile(device(), kDigits, options).value());
  for (const auto compile : {CompileFromMemory, CompileOrLoadFromMemory}) {
    for (const size_t offset : {0, 1, 4}) {
      std::string bytes = std::string(offset, ' ') + ContentOf(kDigits);
      const Model model = compile(device(), AsBytes(bytes).subspan(offset), options).value();
      std::fill(bytes.begin(), bytes.end(), '\xff');
      EXPECT_EQ(digest(model), from_file);
      EXPECT_OK(Classify(model));
    }
  }
}

TEST_F(CacheTest, DamagedBytesAndExternalWeightsAreRefused) {
  const Device device = OpenDevice(kDevice).value();
  const CompileOptions options = {.cache = {.directory = cache_}};
  const std::string digits = ContentOf(kDigits);
  for (const auto compile : {CompileFromMemory, CompileOrLoadFromMemory}) {
    EXPECT_TRUE(FailsWith(compile(device, {}, options), "the model: "));
    for (const std::string& bytes :
         {std::string("no model"), digits.substr(0, 9), digits.substr(0, digits.size() / 2),
          "\xff\xff\xff\x7f" + digits.substr(4)}) {
      EXPECT_TRUE(FailsWith(compile(device, AsBytes(bytes), options), "the model: "));
    }
    EXPECT_TRUE(FailsWith(compile(device, AsBytes(ModelWithExternalWeights()), options),
                          "\"weights\", so the model must be opened by its path"));
  }
  EXPECT_TRUE(Files().empty());
}

TEST(Compiler, AFileFromPoclRunsOnRusticl) {
  const Model model =
      Compile(OpenDevice("cl:pocl").value(), kDigits, {.cache = {.enabled = false}}).value();
  const std::vector<uint8_t> file = model.SaveToMemory().value();
  EXPECT_OK(Classify(LoadFromMemory(OpenDevice("cl:rusticl").value(), file).value()));
}

TEST(Compiler, MergedFilesKeepEveryVariant) {
  const std::string folder = NewTestFolder();
  const Device device = OpenDevice(kDevice).value();
  const std::vector<std::string> paths = {folder + "/fp32.ingot", folder + "/fp16.ingot"};
  CompileOptions options = {.cache = {.enabled = false}};
  const Model compiled = Compile(device, kDigits, options).value();
  ASSERT_OK(compiled.Save(paths[0]));
  options.precision = Precision::kFp16;
  ASSERT_OK(Compile(device, kDigits, options).value().Save(paths[1]));
  ASSERT_OK(MergeFiles(paths, paths[1]));

  EXPECT_EQ(ScoresOf(Load(device, paths[1]).value()).value(), ScoresOf(compiled).value());
  const Model half = Load(device, paths[1], {.precision = Precision::kFp16}).value();
  EXPECT_TRUE(Mentions(half.report().reason, "fp16"));
  EXPECT_TRUE(FailsWith(Compile(device, paths[0], options), "compiled already"));
}

TEST(Compiler, GeneratesKernelsForADescribedGpu) {
  const DeviceInfo least = {.api = GpuApi::kOpenGl, .name = "Made up"};
  int kernels = 0;
  EXPECT_OK(GenerateKernels(kDigits, least, {}, [&](const GeneratedKernel& kernel) {
    ++kernels;
    EXPECT_TRUE(Mentions(kernel.source, "#version 310 es"));
    EXPECT_GE(kernel.objects.size(), 2);
    EXPECT_LE(kernel.work_group_size[0], least.limits.work_group_size);
    return absl::OkStatus();
  }));
  EXPECT_GT(kernels, 1);
  const auto stop = [](const GeneratedKernel&) { return absl::CancelledError("enough"); };
  EXPECT_TRUE(FailsWith(GenerateKernels(kDigits, least, {}, stop), "enough"));
}

}  // namespace
}  // namespace ingot

int main(int count, char** arguments) {
  if (absl::string_view(arguments[0]) == "app") return ingot::App::Main(arguments);
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
