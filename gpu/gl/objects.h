#ifndef INGOT_GPU_GL_OBJECTS_H_
#define INGOT_GPU_GL_OBJECTS_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/runtime/device.h"
#include "gpu/gl/context.h"
#include "gpu/gl/driver.h"
#include "serialization/plan.h"

// The owners of OpenGL's names. Every call but a destructor needs the context to be in use.
namespace ingot::gl {

// Deletes an object in its context, from any thread.
class Name {
 public:
  Name(Context& context, GLuint name, void (*destroy)(GLuint))
      : context_(context), name_(name), destroy_(destroy) {}
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name();

  GLuint get() const { return name_; }
  Context& context() const { return context_; }

 private:
  Context& context_;
  GLuint name_;
  void (*destroy_)(GLuint);
};

class Memory : public runtime::Memory {
 public:
  // `bytes` is not empty.
  virtual absl::Status Write(int64_t offset, absl::Span<const uint8_t> bytes) const = 0;
  virtual absl::Status Read(int64_t offset, absl::Span<uint8_t> bytes) const = 0;
};

class Buffer : public Memory {
 public:
  // `usage` is as for glBufferData.
  static absl::StatusOr<std::unique_ptr<Buffer>> Create(Context& context, int64_t bytes,
                                                        GLenum usage);

  GLuint name() const { return name_.get(); }
  int64_t bytes() const { return bytes_; }  // Whole vectors, so perhaps more than was asked for.

  absl::Status Write(int64_t offset, absl::Span<const uint8_t> bytes) const override;
  absl::Status Read(int64_t offset, absl::Span<uint8_t> bytes) const override;

 private:
  Buffer(Context& context, int64_t bytes);

  Name name_;
  int64_t bytes_;
  // Reads go through this, because a driver may move a buffer that is mapped out of the GPU.
  mutable std::unique_ptr<Buffer> staging_;
};

class Texture : public Memory {
 public:
  static absl::StatusOr<std::unique_ptr<Texture>> Create(Context& context,
                                                         const plan::Memory& memory);

  GLuint name() const { return name_.get(); }
  GLenum storage_format() const { return format_.storage; }

  absl::Status Write(int64_t offset, absl::Span<const uint8_t> bytes) const override;
  absl::Status Read(int64_t offset, absl::Span<uint8_t> bytes) const override;

 private:
  struct Format {
    GLenum storage;
    GLenum channels;
    GLenum scalar;
  };

  static Format FormatOf(ScalarType texel);
  Texture(Context& context, const plan::Memory& memory);

  Name name_;
  Format format_;
  int width_;
  int height_;
  int64_t bytes_;
};

class Program : public runtime::Program {
 public:
  static absl::StatusOr<std::unique_ptr<Program>> FromSource(Context& context,
                                                             const std::string& source);
  static absl::StatusOr<std::unique_ptr<Program>> FromBinary(Context& context,
                                                             absl::Span<const uint8_t> binary);

  GLuint name() const { return name_.get(); }

  // How many vectors of the parameters at location 0 the driver kept.
  int parameter_vectors() const { return parameter_vectors_; }

  // The driver's number for the format, then its bytes. Empty where it has no format.
  absl::StatusOr<SharedBytes> Binary() const;

 private:
  explicit Program(Context& context);

  absl::Status FinishLinking(const std::string& compiler_log);

  Name name_;
  int parameter_vectors_ = 0;
};

}  // namespace ingot::gl

#endif  // INGOT_GPU_GL_OBJECTS_H_
