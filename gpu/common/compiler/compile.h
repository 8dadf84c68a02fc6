#ifndef INGOT_GPU_COMMON_COMPILER_COMPILE_H_
#define INGOT_GPU_COMMON_COMPILER_COMPILE_H_

#include "absl/status/statusor.h"
#include "gpu/common/compiler/constant_pool.h"
#include "gpu/common/compiler/target.h"
#include "gpu/common/fusion/task_graph.h"
#include "gpu/common/import/import.h"
#include "gpu/common/ir/graph.h"
#include "gpu/common/target/options.h"
#include "serialization/plan.h"

namespace ingot::compiler {

// The variant's programs have source only. Unless something had to be timed, equal arguments give
// an equal variant. Those made with one pool share their constants, once it has completed them.
absl::StatusOr<plan::Variant> Compile(const ModelFile& model, const ImportOptions& import_options,
                                      const Target& target, const Options& options,
                                      ConstantPool* pool = nullptr);
absl::StatusOr<plan::Variant> Compile(const Graph& graph, Target target, const Options& options,
                                      ConstantPool* pool = nullptr);

// The stages before kernels are chosen.
absl::StatusOr<TaskGraph> LowerAndFuse(Graph graph, const GpuInfo& info, const Options& options,
                                       const PassObserver& on_pass = nullptr);

// The graph that a plan with this option computes, and so the one to compare it with.
absl::StatusOr<Graph> WithWeights(const Graph& graph, Weights weights);

}  // namespace ingot::compiler

#endif  // INGOT_GPU_COMMON_COMPILER_COMPILE_H_
