// ingot._native: the C++ API as plain functions, which ingot/_native.pyi declares.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/compiler.h"
#include "gpu/api/ingot.h"
#include "gpu/api/python/native/function.h"
#include "gpu/api/python/native/object.h"
#include "gpu/api/runtime.h"
#include "gpu/api/tensor.h"
#include "gpu/api/tensor_format.h"
#include "gpu/api/verify/batch.h"
#include "gpu/api/verify/verify.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/ir/tensor.h"

namespace ingot::python {
namespace {

using Inputs = std::vector<InputView>;
using Outputs = std::vector<OutputView>;
using Shapes = std::vector<Shape>;
using Memories = std::vector<DeviceMemory>;

// A model is given as one of these two.
using Path = std::optional<std::string>;
using Bytes = std::optional<InputView>;

absl::Span<const uint8_t> SpanOf(InputView view) {
  return {static_cast<const uint8_t*>(view.data()), view.bytes()};
}

SharedBytes AlignedCopy(absl::Span<const uint8_t> bytes) {
  return SharedBytes::Own(std::vector<uint8_t>(bytes.begin(), bytes.end()));
}

std::vector<DeviceList::Entry> List() {
  NoteDriversInUse();
  return ListDevices().devices;
}

absl::StatusOr<Device> Open(const std::string& selector) {
  NoteDriversInUse();
  return OpenDevice(selector);
}

// Tuning reports from any thread, and Python looks from its own, so no callback enters Python.
struct Progress {
  using Steps = std::array<int, 2>;  // Done, and in all.
  std::atomic<Steps> steps;
  std::atomic<bool> is_stopped = false;
};
using SharedProgress = std::shared_ptr<Progress>;

SharedProgress NewProgress() { return std::make_shared<Progress>(); }
Progress::Steps StepsOf(const SharedProgress& progress) { return progress->steps; }

absl::Status Stop(const SharedProgress& progress) {
  progress->is_stopped = true;
  return absl::OkStatus();
}

CompileOptions Watched(CompileOptions options, const SharedProgress& progress) {
  options.should_stop = [progress] { return progress->is_stopped.load(); };
  options.on_tuning_progress = [progress](int done, int total) {
    progress->steps = Progress::Steps{done, total};
  };
  return options;
}

absl::StatusOr<Model> CompileModel(const Device& device, const Path& path, Bytes bytes,
                                   const CompileOptions& options, const SharedProgress& progress) {
  return bytes ? CompileOrLoadFromMemory(device, SpanOf(*bytes), Watched(options, progress))
               : CompileOrLoad(device, path.value_or(""), Watched(options, progress));
}

absl::StatusOr<Model> Conversion(const Device& device, const Shape& shape, const TensorFormat& from,
                                 const TensorFormat& to, const CompileOptions& options,
                                 const SharedProgress& progress) {
  return CompileConversion(device, shape, from, to, Watched(options, progress));
}

absl::StatusOr<Model> LoadModel(const Device& device, const Path& path, Bytes bytes,
                                const LoadOptions& options) {
  return bytes ? LoadFromMemory(device, SpanOf(*bytes), options)
               : Load(device, path.value_or(""), options);
}

absl::Status Merge(const std::vector<std::string>& paths, const std::string& output) {
  return MergeFiles(paths, output);
}

// `model` was compiled from the same file and options. `types` describe `inputs`.
absl::StatusOr<std::vector<Agreement>> Verify(const Device& device, const Path& path, Bytes bytes,
                                              const CompileOptions& options, const Model& model,
                                              const std::vector<TensorInfo>& types,
                                              const std::optional<Inputs>& inputs,
                                              std::optional<double> tolerance) {
  ModelFile file;
  if (bytes) {
    file.bytes = AlignedCopy(SpanOf(*bytes));
  } else {
    ASSIGN_OR_RETURN(file, MapModelFile(path.value_or("")));
  }
  ASSIGN_OR_RETURN(const Graph graph, ReferenceGraph(file, options));
  std::vector<Tensor> tensors;
  if (!inputs) {
    ASSIGN_OR_RETURN(tensors, RandomInputs(graph, options));
  }
  for (size_t index = 0; inputs && index < inputs->size(); ++index) {
    tensors.emplace_back(types[index].type, AlignedCopy(SpanOf((*inputs)[index])));
  }
  Verifier verifier(device, graph, options, tensors, tolerance);
  ASSIGN_OR_RETURN(const Agreement operators, verifier.CheckOperators());
  ASSIGN_OR_RETURN(const Agreement outputs, verifier.CheckOutputs(model));
  return std::vector{operators, outputs};
}

// Python's threads take turns in a session.
struct LockedSession {
  explicit LockedSession(Session session) : session(std::move(session)) {}

  Session session;
  std::mutex mutex;
};
using SharedSession = std::shared_ptr<LockedSession>;

absl::StatusOr<SharedSession> NewSession(const Model& model) {
  ASSIGN_OR_RETURN(Session session, model.NewSession());
  return std::make_shared<LockedSession>(std::move(session));
}

template <auto kMethod, typename... Arguments>
struct InSession {
  static auto Call(const SharedSession& locked, const Arguments&... arguments) {
    const std::lock_guard lock(locked->mutex);
    return (locked->session.*kMethod)(arguments...);
  }
};

// Another thread may set other shapes between two calls, so each call that needs them brings them.
// They are absent for a model whose sizes are fixed.
template <auto kMethod, typename... Arguments>
struct WithShapes {
  static absl::Status Call(const SharedSession& locked, const std::optional<Shapes>& shapes,
                           const Arguments&... arguments) {
    const std::lock_guard lock(locked->mutex);
    if (shapes) RETURN_IF_ERROR(locked->session.SetInputShapes(*shapes));
    return (locked->session.*kMethod)(arguments...);
  }
};

absl::StatusOr<Shapes> OutputShapes(const SharedSession& locked,
                                    const std::optional<Shapes>& shapes) {
  const std::lock_guard lock(locked->mutex);
  if (shapes) RETURN_IF_ERROR(locked->session.SetInputShapes(*shapes));
  return Shapes(locked->session.output_shapes().begin(), locked->session.output_shapes().end());
}

// The seconds of each of `count` runs with no Python between them, for python_overhead.py.
absl::StatusOr<std::vector<double>> TimeRuns(const SharedSession& locked, const Inputs& inputs,
                                             const Outputs& outputs, int count) {
  const std::lock_guard lock(locked->mutex);
  std::vector<double> seconds;
  for (int run = 0; run < count; ++run) {
    const auto start = std::chrono::steady_clock::now();
    RETURN_IF_ERROR(locked->session.Run(inputs, outputs));
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return seconds;
}

PyMethodDef functions[] = {
    Define<List>("list_devices"),
    Define<Open>("open_device"),
    Define<&Device::info>("device_info"),
    Define<&Device::programs_compiled>("programs_compiled"),

    Define<NewProgress>("new_progress"),
    Define<StepsOf>("steps_of"),
    Define<Stop>("stop"),
    Define<CompileModel>("compile"),
    Define<Conversion>("compile_conversion"),
    Define<LoadModel>("load"),
    Define<Verify>("verify"),
    Define<Merge>("merge"),
    Define<ClearCache>("clear_cache"),

    Define<&Model::inputs>("inputs"),
    Define<&Model::outputs>("outputs"),
    Define<&Model::max_batch>("max_batch"),
    Define<&Model::report>("report"),
    Define<&Model::Save>("save"),
    Define<&Model::AddTo>("add_to"),
    Define<&Model::SaveToMemory>("to_bytes"),

    Define<NewSession>("new_session"),
    Define<WithShapes<&Session::Run, Inputs, Outputs>::Call>("run"),
    Define<WithShapes<&Session::Upload, Inputs>::Call>("upload"),
    Define<InSession<&Session::Execute>::Call>("execute"),
    Define<InSession<&Session::Download, Outputs>::Call>("download"),
    Define<InSession<&Session::Enqueue, Memories, Memories, int>::Call>("enqueue"),
    Define<InSession<&Session::Profile>::Call>("profile"),
    Define<OutputShapes>("output_shapes"),
    Define<InSession<&Session::activation_bytes>::Call>("activation_bytes"),
    Define<TimeRuns>("time_runs"),

    Define<AllocateMemory>("allocate"),
    Define<&DeviceMemory::Write>("write"),
    Define<&DeviceMemory::Read>("read"),
    Define<&Fence::Wait>("wait"),
    Define<&Fence::is_done>("is_done"),
    {},
};

PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                          .m_name = "ingot._native",
                          .m_size = -1,
                          .m_methods = functions};

}  // namespace
}  // namespace ingot::python

PyMODINIT_FUNC PyInit__native() {  // NOLINT(bugprone-reserved-identifier)
  ingot::python::Object module(PyModule_Create(&ingot::python::definition));
  if (!module || PyModule_AddStringConstant(module.get(), "version", INGOT_VERSION) != 0) {
    return nullptr;
  }
  return module.release();
}
