#ifndef INGOT_GPU_COMMON_BASE_FILE_H_
#define INGOT_GPU_COMMON_BASE_FILE_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gpu/common/base/bytes.h"

// Errors here begin with the path.
namespace ingot {

// "PATH: cannot ACTION: " and the system's words for `errno`. A missing file is kNotFound.
absl::Status FileError(absl::string_view path, absl::string_view action);

// `status`, with "PATH: " before its message if it is an error.
absl::Status InFile(absl::string_view path, const absl::Status& status);

template <typename T>
absl::StatusOr<T> InFile(absl::string_view path, absl::StatusOr<T> result) {
  if (!result.ok()) return InFile(path, result.status());
  return result;
}

// "." for a bare name.
std::string FolderOf(const std::string& path);

// Maps a regular file for reading. The bytes start on a page boundary.
absl::StatusOr<SharedBytes> MapFile(const std::string& path);

enum class FileAccess { kByUmask, kOwnerOnly };

// Writes the parts one after another. Afterwards, even after a kill or a power cut, `path` is as it
// was or has them all. Only a kill at the last moment, or on a file system without unnamed files,
// leaves a file whose name is `path`, kTemporaryMark and a number.
absl::Status WriteFileAtomically(const std::string& path,
                                 absl::Span<const absl::Span<const uint8_t>> parts,
                                 FileAccess access = FileAccess::kByUmask);
absl::Status WriteFileAtomically(const std::string& path, absl::string_view content,
                                 FileAccess access = FileAccess::kByUmask);

inline constexpr absl::string_view kTemporaryMark = ".partial-";

// Removes such a file, unless its writer is still at work.
void RemoveIfAbandoned(const std::string& path);

// Creates the folder and its missing parents.
absl::Status CreateFolders(const std::string& path, FileAccess access = FileAccess::kByUmask);

// Closes a file descriptor.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept;
  FileDescriptor& operator=(FileDescriptor&& other) noexcept;
  ~FileDescriptor();

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

// Until it is closed, keeps others who ask from changing a file there between a read and a write.
// It goes on without the lock after ten seconds, so that a stopped process cannot hang the rest.
[[nodiscard]] FileDescriptor LockFolder(const std::string& path);

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_FILE_H_
