#include "gpu/common/runtime/native_code.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gpu/backends/backends.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/runtime/backend.h"
#include "gpu/common/runtime/device.h"
#include "gpu/common/runtime/executable.h"
#include "gtest/gtest.h"
#include "serialization/example_plan.h"

namespace ingot::runtime {
namespace {

// A real device with an assembler, as NVIDIA's has, whose output the test chooses.
class AssemblingDevice : public Device {
 public:
  // `program` is the number of the one that the assembler replaces.
  AssemblingDevice(plan::Variant (*example)(const DeviceInfo&), int program)
      : variant_(example(real_->info())), program_(program) {}

  const GpuInfo& info() const override { return real_->info(); }
  absl::StatusOr<std::unique_ptr<Queue>> NewQueue() override { return real_->NewQueue(); }
  absl::StatusOr<std::unique_ptr<Memory>> Allocate(const plan::Memory& memory) override {
    return real_->Allocate(memory);
  }
  absl::StatusOr<std::unique_ptr<Program>> Build(const plan::Program& program) override {
    return real_->Build(program);
  }
  absl::StatusOr<std::unique_ptr<Program>> Load(const plan::Program& program) override {
    return real_->Load(program);
  }
  absl::StatusOr<SharedBytes> Export(const Program& program) override {
    return real_->Export(program);
  }
  absl::StatusOr<std::unique_ptr<Launch>> Bind(const Program& program,
                                               const plan::Dispatch& dispatch,
                                               absl::Span<const BoundMemory> memories,
                                               int batch) override {
    return real_->Bind(program, dispatch, memories, batch);
  }
  std::vector<SharedBytes> Assemble(absl::Span<const SharedBytes> exported) override {
    std::vector<SharedBytes> assembled(exported.begin(), exported.end());
    assembled[program_] = code_;
    return assembled;
  }

  // Whether `code` ends up stored for that program.
  bool Stores(SharedBytes code) {
    code_ = std::move(code);
    const auto executable = Executable::Load(*this, variant_).value();
    const SharedBytes stored = WithNativeCode(executable).value().programs[program_].native;
    EXPECT_FALSE(stored.empty());
    return stored.data() == code_.data();
  }

  SharedBytes ProgramWith(const std::string& text, const std::string& replacement) {
    std::string source = variant_.programs[program_].source;
    source.replace(source.find(text), text.size(), replacement);
    return Export(*Build({.source = source}).value()).value();
  }

 private:
  std::unique_ptr<Device> real_ = OpenDevice(LinkedBackends(), "gl:llvmpipe").value();
  plan::Variant variant_;
  int program_;
  SharedBytes code_;
};

TEST(NativeCode, AssembledCodeIsStoredOnlyIfItGivesTheSameResult) {
  AssemblingDevice device(plan::ExamplePlan, 1);
  EXPECT_TRUE(device.Stores(device.ProgramWith("void main", "void  main")));
  EXPECT_FALSE(device.Stores(device.ProgramWith("+ float", "- float")));
  EXPECT_FALSE(device.Stores(device.ProgramWith("main() {", "main() { return;")));
  EXPECT_FALSE(device.Stores(SharedBytes::Own(std::vector<uint8_t>(64))));
}

TEST(NativeCode, EveryAlternativeIsTried) {
  for (const int program : {0, 1, 2}) {
    AssemblingDevice device(plan::SizedExamplePlan, program);
    EXPECT_TRUE(device.Stores(device.ProgramWith("void main", "void  main")));
    EXPECT_FALSE(device.Stores(device.ProgramWith("] = ", "] = 1.0 + ")));
  }
}

}  // namespace
}  // namespace ingot::runtime
