#include "gpu/common/kernels/scatter/scatter.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "gpu/common/ir/ops.h"
#include "gpu/common/kernels/reduction/combine.h"
#include "gpu/common/kernels/reduction/sources.h"
#include "gpu/common/kernels/scatter/sources.h"

namespace ingot {

std::vector<Candidate> ScatterCandidates(const TaskContext& context) {
  const ValueType& type = context.root().type;
  const op::Scatter& scatter = *context.root().As<op::Scatter>();
  const Size length = type.shape[scatter.axis];
  const Size count = context.input_shape(2)[scatter.axis];

  Candidate candidate = ThreadForEach(context, ElementCount(type.shape));
  candidate.name = "scatter";
  candidate.source = absl::StrCat(sources::kCombine, sources::kScatter);
  candidate.loop_iterations = count.max();
  const Addressing addressing = {
      .axes = {OtherAxes(type.rank(), {scatter.axis}), {scatter.axis}},
      .reach = {DivideRoundUp(candidate.tiles * candidate.threads, length)}};
  Arguments& args = candidate.args;
  AddCombineConstants(args, type.scalar, scatter.combine);
  args.AddConstant("REPLACES", scatter.replaces);
  args.AddInt("length", length);
  args.AddInt("count", count);
  args.AddObject("data", context.Input(0, addressing));
  args.AddObject("indices", context.Input(1, addressing));
  args.AddObject("updates", context.Input(2, addressing));
  args.AddObject("dst", context.Destination(addressing));
  return {candidate};
}

}  // namespace ingot
