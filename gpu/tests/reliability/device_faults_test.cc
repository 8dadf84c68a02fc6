// Every call to a device fails in turn. What is tested lies above the backends, so the software
// device that compiles fastest serves.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gpu/api/compiler.h"
#include "gpu/api/internal/access.h"
#include "gpu/api/interop.h"
#include "gpu/api/runtime.h"
#include "gpu/api/testing/support.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/testing.h"
#include "gpu/common/compiler/compile.h"
#include "gpu/tests/harness.h"
#include "gpu/tests/reliability/failing_device.h"
#include "gpu/tests/reliability/fault.h"
#include "gtest/gtest.h"
#include "serialization/example_plan.h"
#include "serialization/plan_file.h"

namespace ingot {
namespace {

using plan::ExampleInput;
using plan::ExampleOutput;

class DeviceFaults : public DeviceTest {
 protected:
  // Gives the number of calls. Nothing that `scenario` makes may outlast it.
  int OnFailingDevice(absl::FunctionRef<void(const Device&)> scenario) {
    return ForEveryFault([&](Fault& fault) {
      fault_ = &fault;
      failing::Ledger ledger = {fault};
      scenario(ApiAccess::Wrap(std::make_unique<failing::Device>(ledger, device())));
      EXPECT_EQ(ledger.live_objects, 0);
    });
  }

  // A step may fail only with the fault's own words. After a passing fault, it must work when it is
  // tried again on the same objects. Gives whether it worked in the end.
  bool Step(absl::FunctionRef<absl::Status()> step) const {
    absl::Status status = step();
    if (status.ok()) return true;
    EXPECT_TRUE(FailsWith(status, failing::kMessage));
    if (fault_->lasts()) return false;
    status = step();
    EXPECT_OK(status);
    return status.ok();
  }

  template <typename Make>
  auto Made(Make make) const {
    decltype(make()) result;
    Step([&] { return (result = make()).status(); });
    return result;
  }

 private:
  Fault* fault_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(On, DeviceFaults, testing::Values("gl:llvmpipe"), DeviceTestName);

absl::Status RunAtOnce(Session& session, int batch) {
  const std::vector<float> input = ExampleInput(batch, batch);
  std::vector<float> output(input.size());
  RETURN_IF_ERROR(session.Run({input}, {output}));
  EXPECT_EQ(output, ExampleOutput(input));
  return absl::OkStatus();
}

TEST_P(DeviceFaults, WhileLoadingSavingAndRunning) {
  const std::vector<uint8_t> file = plan::Serialize({plan::ExamplePlan(device().info())});
  const int calls = OnFailingDevice([&](const Device& device) {
    const auto rebuilt = Made([&] { return LoadFromMemory(device, file); });
    if (!rebuilt.ok()) return;
    const auto saved = Made([&] { return rebuilt->SaveToMemory(); });
    if (!saved.ok()) return;
    const auto model = Made([&] { return LoadFromMemory(device, *saved); });
    if (!model.ok()) return;
    auto session = Made([&] { return model->NewSession(); });
    if (!session.ok()) return;
    for (const int batch : {1, 3}) Step([&] { return RunAtOnce(*session, batch); });

    const std::vector<float> input = ExampleInput(2);
    std::vector<float> output(input.size());
    if (!Step([&] { return session->Upload({input}); })) return;
    if (!Step([&] { return session->Execute(); }) ||
        !Step([&] { return session->Profile().status(); })) {
      EXPECT_FALSE(session->Download({output}).ok());
    } else if (Step([&] { return session->Download({output}); })) {
      EXPECT_EQ(output, ExampleOutput(input));
    }
  });
  EXPECT_GT(calls, 70);
}

TEST_P(DeviceFaults, WhileChangingSizes) {
  const std::vector<uint8_t> file = plan::Serialize({plan::SizedExamplePlan(device().info())});
  OnFailingDevice([&](const Device& device) {
    const auto model = Made([&] { return LoadFromMemory(device, file); });
    if (!model.ok()) return;
    auto session = Made([&] { return model->NewSession(); });
    if (!session.ok()) return;
    const bool has_changed = session->SetInputShapes({{3, 7}, {8}}).ok();
    const auto run = has_changed ? plan::SizedExample(3, 7) : plan::SizedExample(2, 3);
    std::vector<float> y(run.y.size());
    std::vector<float> tail(run.tail.size());
    if (!Step([&] { return session->Run({run.x, run.bias}, {y, tail}); })) return;
    EXPECT_EQ(y, run.y);
    EXPECT_EQ(tail, run.tail);
  });
}

TEST_P(DeviceFaults, WhileRunningOnAnAppsMemory) {
  const std::vector<uint8_t> file = plan::Serialize({plan::ExamplePlan(device().info())});
  const int calls = OnFailingDevice([&](const Device& device) {
    const auto model = Made([&] { return LoadFromMemory(device, file); });
    if (!model.ok()) return;
    const std::vector<float> input = ExampleInput(2);
    std::vector<float> output(input.size());
    auto first = Made([&] { return model->NewSession(); });
    auto second = Made([&] { return model->NewSession(); });
    const auto x = Made([&] { return AllocateMemory(device, model->inputs()[0], 2); });
    const auto y = Made([&] { return AllocateMemory(device, model->outputs()[0], 2); });
    const auto z =
        Made([&] { return WrapHostMemory(device, output.data(), 4 * std::ssize(output)); });
    if (!z.ok() || !Step([&] { return x->Write(input); })) return;
    Step([&] { return first->Enqueue({*x}, {*y}, 2).status(); });
    const auto fence = Made([&] { return second->Enqueue({*y}, {*z}, 2); });
    if (fence.ok() && Step([&] { return fence->Wait(); })) {
      EXPECT_EQ(output, ExampleOutput(ExampleOutput(input)));
    }
    if (Step([&] { return y->Read(output); })) {
      EXPECT_EQ(output, ExampleOutput(input));
    }
    Step([&] { return RunAtOnce(*first, 2); });
  });
  EXPECT_GT(calls, 70);
}

TEST_P(DeviceFaults, WhileTuning) {
  TestGraph g;
  g.Check("product", g.Add(op::MatMul{}, {g.Floats({5, 17}), g.Weights({17, 9})}));
  const auto calls = [&](compiler::Effort effort) {
    return OnFailingDevice([&](const Device& failing) {
      const compiler::Target target = {.info = device().info(),
                                       .dialect = &DialectOf(device().info().api),
                                       .device = &ApiAccess::Unwrap(failing)};
      const auto variant =
          Made([&] { return compiler::Compile(g.Finished(), target, {.tuning = effort}); });
      if (variant.ok()) ExpectComputes(*variant, g.Finished(), {g.inputs()});
    });
  };
  // Each of two rivals is at least built, bound, run, read and timed.
  EXPECT_GE(calls(compiler::Effort::kFast), calls(compiler::Effort::kOff) + 10);
}

TEST_P(DeviceFaults, WhileFillingTheCache) {
  const Device healthy = OpenDevice(GetParam()).value();
  const int calls = OnFailingDevice([&](const Device& device) {
    const CompileOptions options = {.cache = {.directory = NewTestFolder()}};
    const auto model = Made([&] { return CompileOrLoad(device, kDigits, options); });
    if (NamesIn(options.cache.directory).empty()) {
      EXPECT_TRUE(!model.ok() || Mentions(model->report().reason, failing::kMessage));
    } else {
      const Model cached = CompileOrLoad(healthy, kDigits, options).value();
      EXPECT_EQ(cached.report().outcome, LoadOutcome::kNative);
      EXPECT_OK(Classify(cached));
    }
  });
  EXPECT_GT(calls, 25);
}

// OpenGL does not say how much memory there is, and other programs may hold some of it.
TEST_P(DeviceFaults, ARefusedAllocationSaysHowMuchTheModelNeeds) {
  const std::vector<uint8_t> file = plan::Serialize({plan::ExamplePlan(device().info())});
  int refusals = 0;
  OnFailingDevice([&](const Device& device) {
    const absl::StatusOr<Model> model = LoadFromMemory(device, file);
    const absl::Status status = model.ok() ? model->NewSession().status() : model.status();
    if (!absl::IsResourceExhausted(status)) return;
    ++refusals;
    EXPECT_TRUE(FailsWith(status, "needs 1 MiB of device memory"));
  });
  EXPECT_EQ(refusals, 2 * plan::ExamplePlan(device().info()).memories.size());
}

}  // namespace
}  // namespace ingot
