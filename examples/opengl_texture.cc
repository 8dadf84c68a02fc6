// Runs a model from one of the app's OpenGL ES textures into another. BUILD compiles the model for
// their formats, so its first kernel reads RGBA bytes and its last writes the texture.

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/drawings.h"
#include "gpu/api/interop.h"
#include "gpu/api/runtime.h"

namespace {

absl::Status Classify(const char* path, GLuint frame, GLuint scores) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDevice("gl:current");
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::Load(*device, path);
  if (!model.ok()) return model.status();
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();
  absl::StatusOr<ingot::DeviceMemory> input = ingot::WrapOpenGlTexture(*device, frame);
  if (!input.ok()) return input.status();
  absl::StatusOr<ingot::DeviceMemory> output = ingot::WrapOpenGlTexture(*device, scores);
  if (!output.ok()) return output.status();

  // Only this is needed for each frame. The app's next commands see the result.
  return session->Enqueue({*input}, {*output}).status();
}

// Stands for the set-up that an OpenGL app has already. It needs no window.
void MakeContextCurrent() {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  eglInitialize(display, nullptr, nullptr);
  const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE};
  eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE,
                 eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version));
}

GLuint NewTexture(GLenum format, int width, int height) {
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
  return texture;
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::fprintf(stderr, "Usage: opengl_texture digits_textures.ingot\n");
    return 2;
  }
  MakeContextCurrent();
  const examples::Pixels pixels = examples::Drawing(2);
  std::vector<uint8_t> rgba;
  for (const float ink : pixels) rgba.insert(rgba.end(), 4, static_cast<uint8_t>(255 * ink));
  const GLuint frame = NewTexture(GL_RGBA8, examples::kSide, examples::kSide);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, examples::kSide, examples::kSide, GL_RGBA,
                  GL_UNSIGNED_BYTE, rgba.data());
  const GLuint result = NewTexture(GL_RGBA32F, 3, 1);  // Ten scores, four to a texel.

  if (const absl::Status status = Classify(words[1], frame, result); !status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    return 1;
  }

  // A real app would draw with the texture.
  GLuint framebuffer = 0;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, result, 0);
  float texels[12] = {};
  glReadPixels(0, 0, 3, 1, GL_RGBA, GL_FLOAT, texels);
  examples::Scores scores;
  std::copy_n(texels, scores.size(), scores.begin());
  examples::Show(pixels, scores);
  return 0;
}
