#ifndef INGOT_TOOLS_CLI_PROCESS_H_
#define INGOT_TOOLS_CLI_PROCESS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

// How the command ends: with a status rather than a signal, and with no files half written.
namespace ingot::cli {

// Makes an interrupt, a crash in a driver or a lack of memory one message and exit status 1, and a
// closed pipe or a file size limit an error of the write.
void ExitInsteadOfDying();

struct FileContent {
  std::string path;
  std::string content;
};

// Creates their folders if need be. A failure or an interrupt replaces none of the files.
absl::Status WriteAllOrNone(const std::vector<FileContent>& files);

// Fails if `path` is the same file as `source`. Either may be empty, or name no file.
absl::Status CheckDistinct(const std::string& path, const std::string& source);

// Finds the common reasons why `path` cannot be written, before the work that would fill it.
absl::Status CheckWritable(const std::string& path);

}  // namespace ingot::cli

#endif  // INGOT_TOOLS_CLI_PROCESS_H_
