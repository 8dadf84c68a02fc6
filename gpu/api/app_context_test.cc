// An app with an OpenGL context of its own, and state in it that would disturb Ingot.

#include <memory>
#include <thread>
#include <vector>

#include "gpu/api/runtime.h"
#include "gpu/common/base/testing.h"
#include "gpu/gl/discovery.h"
#include "gpu/gl/driver.h"
#include "gpu/gl/objects.h"
#include "gtest/gtest.h"
#include "serialization/example_plan.h"
#include "serialization/plan_file.h"

namespace ingot::gl {
namespace {

class AppContextTest : public testing::Test {
 protected:
  // Runs `test` as the app's rendering thread would.
  void WhileCurrent(absl::FunctionRef<void()> test) {
    EXPECT_OK(context_->Use([&] {
      test();
      return absl::OkStatus();
    }));
  }

  void SetAwkwardState() {
    buffer_ = Buffer::Create(*context_, 1024, GL_STATIC_DRAW).value();
    texture_ = Texture::Create(*context_, {.width = 1, .height = 1}).value();
    program_ = Program::FromSource(*context_,
                                   "#version 310 es\nlayout(local_size_x = 1) in; void main() {}")
                   .value();
    glUseProgram(program_->name());
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, buffer_->name(), 256, 64);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, buffer_->name());
    glBindBuffer(GL_UNIFORM_BUFFER, 0);
    for (const GLenum target :
         {GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, GL_PIXEL_UNPACK_BUFFER}) {
      glBindBuffer(target, buffer_->name());
    }
    glPixelStorei(GL_UNPACK_SKIP_PIXELS, 1);
    glPixelStorei(GL_UNPACK_ROW_LENGTH, 7);
    glBindImageTexture(0, texture_->name(), 0, GL_FALSE, 0, GL_READ_WRITE, GL_RGBA32F);
    glActiveTexture(GL_TEXTURE3);
    ASSERT_OK(CheckErrors("set the app's state"));
  }

  static std::vector<int64_t> State() {
    std::vector<int64_t> state = {reinterpret_cast<intptr_t>(eglGetCurrentContext()), glGetError()};
    for (const GLenum name :
         {GL_CURRENT_PROGRAM, GL_ACTIVE_TEXTURE, GL_SHADER_STORAGE_BUFFER_BINDING,
          GL_UNIFORM_BUFFER_BINDING, GL_COPY_READ_BUFFER_BINDING, GL_COPY_WRITE_BUFFER_BINDING,
          GL_PIXEL_UNPACK_BUFFER_BINDING, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_ROW_LENGTH}) {
      state.push_back(GetInteger(name));
    }
    const GLenum active = GetInteger(GL_ACTIVE_TEXTURE);
    for (int slot = 0; slot < 4; ++slot) {
      for (const GLenum name :
           {GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
            GL_SHADER_STORAGE_BUFFER_SIZE, GL_UNIFORM_BUFFER_BINDING, GL_UNIFORM_BUFFER_SIZE,
            GL_IMAGE_BINDING_NAME, GL_IMAGE_BINDING_ACCESS, GL_IMAGE_BINDING_FORMAT}) {
        state.push_back(GetInteger(name, slot));
      }
      glActiveTexture(GL_TEXTURE0 + slot);
      state.push_back(GetInteger(GL_TEXTURE_BINDING_2D));
    }
    glActiveTexture(active);
    return state;
  }

  // Calls `check` after each step.
  static void UseIngot(const Device& device, absl::FunctionRef<void()> check) {
    const std::vector<uint8_t> file = plan::Serialize({plan::ExamplePlan(device.info())});
    const Model model = LoadFromMemory(device, file).value();
    check();
    Session session = model.NewSession().value();
    const std::vector<float> input = plan::ExampleInput(3);
    std::vector<float> output(input.size());
    EXPECT_OK(session.Run({input}, {output}));
    EXPECT_EQ(output, plan::ExampleOutput(input));
    check();
    EXPECT_OK(session.Profile().status());
    EXPECT_OK(model.SaveToMemory().status());
    check();
  }

  void ExpectStateSurvives(const char* selector) {
    WhileCurrent([&] {
      SetAwkwardState();
      const std::vector<int64_t> before = State();
      UseIngot(OpenDevice(selector).value(), [&] { EXPECT_EQ(State(), before); });
      EXPECT_EQ(State(), before);
    });
  }

  const std::shared_ptr<Context> context_ = CreateContexts().value().at(0).context;
  std::unique_ptr<Buffer> buffer_;
  std::unique_ptr<Texture> texture_;
  std::unique_ptr<Program> program_;
};

TEST_F(AppContextTest, SurvivesIngotsOwnContext) { ExpectStateSurvives("gl"); }

// Rusticl shares Mesa's code with the app's context.
TEST_F(AppContextTest, SurvivesOpenCl) { ExpectStateSurvives("cl:rusticl"); }

TEST_F(AppContextTest, SurvivesIngotWorkingInIt) { ExpectStateSurvives("gl:current"); }

TEST_F(AppContextTest, ServesAnotherThreadOnlyWhileTheAppHasLetGo) {
  absl::StatusOr<Device> device;
  WhileCurrent([&] {
    device = OpenDevice("gl:current");
    const std::vector<uint8_t> file = plan::Serialize({plan::ExamplePlan(device.value().info())});
    std::thread([&] {
      EXPECT_TRUE(FailsWith(LoadFromMemory(*device, file), "another thread"));
    }).join();
    ASSERT_TRUE(eglReleaseThread());
  });
  std::thread([&] {
    UseIngot(*device, [] { EXPECT_EQ(eglGetCurrentContext(), EGL_NO_CONTEXT); });
  }).join();
}

}  // namespace
}  // namespace ingot::gl
