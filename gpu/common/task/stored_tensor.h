#ifndef INGOT_GPU_COMMON_TASK_STORED_TENSOR_H_
#define INGOT_GPU_COMMON_TASK_STORED_TENSOR_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/common/task/accessor.h"
#include "gpu/common/task/index.h"
#include "gpu/common/task/kernel.h"
#include "gpu/common/task/tensor_descriptor.h"
#include "gpu/common/task/tensor_layout.h"

namespace ingot {

// A tensor in a buffer or a texture. An access is one vector operation wherever the lanes provably
// lie side by side, and four scalar ones elsewhere.
class StoredTensor : public TensorContents {
 public:
  struct Use {
    Access access = Access::kRead;
    bool through_sampler = false;
    int copies = 1;  // One for each row of the largest dynamic batch.
  };

  StoredTensor(int tensor, TensorLayout layout, Use use)
      : contents_{.tensor = tensor, .layout = std::move(layout)}, use_(use) {}

  absl::StatusOr<std::string> Load(Accessor& accessor, const Position& position) const override;
  absl::Status Store(Accessor& accessor, const Position& position,
                     const std::string& vector) const override;
  absl::StatusOr<Location> Locate(Accessor& accessor, const Position& position) const override;

  bool HasWords(const Position& position) const override;
  absl::StatusOr<std::string> LoadWords(Accessor& accessor,
                                        const Position& position) const override {
    return LoadPaddedWords(accessor, position, 0);
  }
  // Lanes that take no part hold `fill`.
  absl::StatusOr<std::string> LoadPaddedWords(Accessor& accessor, const Position& position,
                                              uint8_t fill) const;

  // Whether the position's run is uint8 that lie side by side, aligned as a whole.
  bool HasRuns(const Position& position) const;
  bool CanStore(const Position& position) const;
  bool CanLocate(const Position& position) const;

 private:
  using IndexText = absl::FunctionRef<std::string(const Index&)>;

  const TensorLayout& layout() const { return contents_.layout; }
  // Scalars in a buffer's elements. An app's buffer may end with its tensor, inside a vector.
  int ElementWidth() const;
  Index Offset(const std::vector<Index>& coordinates) const;
  absl::StatusOr<std::string> SelectInBuffer(KernelWriter& writer, const Selector& selector,
                                             int width) const;
  // Appends the place of the vector that holds the element to the selector's arguments.
  absl::StatusOr<std::string> AccessVector(KernelWriter& writer,
                                           const std::vector<Index>& coordinates, Selector selector,
                                           IndexText text) const;
  absl::StatusOr<std::string> ReadScalar(KernelWriter& writer,
                                         const std::vector<Index>& coordinates,
                                         IndexText text) const;
  // Gives zero unless the condition holds.
  absl::StatusOr<std::string> ReadIf(Accessor& accessor, std::string condition,
                                     const std::vector<Index>& coordinates, bool is_vector) const;
  // With the padding that follows it, if it is the packed axis's last.
  absl::Status WriteVector(Accessor& accessor, std::vector<Index> coordinates,
                           const std::string& vector, const std::string& condition) const;

  Contents contents_;
  Use use_;
};

// The axis that a tensor of this shape can pack so that a write at `position` is one whole vector;
// kNoAxis if there is none.
int PackableAxis(const Position& position, const Sizes& shape);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_TASK_STORED_TENSOR_H_
