#ifndef INGOT_GPU_GL_SAVED_STATE_H_
#define INGOT_GPU_GL_SAVED_STATE_H_

#include <functional>
#include <vector>

#include "gpu/gl/driver.h"

namespace ingot::gl {

// How many binding points of each kind, counted from 0.
struct SlotCounts {
  int storage_buffers = 0;
  int uniform_buffers = 0;
  int images = 0;
  int textures = 0;
};

// Puts back, when it ends, the parts of an app's context that were saved in it.
class SavedState {
 public:
  SavedState() = default;
  SavedState(const SavedState&) = delete;
  SavedState& operator=(const SavedState&) = delete;
  ~SavedState();

  // All that Ingot touches but for numbered binding points. Sets what would disturb a transfer of
  // pixels to its default.
  void SaveGeneral();

  // Needs an enclosing SaveGeneral.
  void SaveSlots(const SlotCounts& counts);

 private:
  void SaveBufferSlot(GLenum target, GLenum binding, GLenum start, GLenum size, GLuint slot);
  void SaveTextureUnit(GLenum unit);

  std::vector<std::function<void()>> undo_;
};

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_SAVED_STATE_H_
