// Loads an .ingot file and runs it. This app links no compiler.

#include <cstdio>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/drawings.h"
#include "gpu/api/runtime.h"

namespace {

absl::Status ReadDigits(const char* path) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDevice();
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::Load(*device, path);
  if (!model.ok()) return model.status();
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();

  for (int number = 0; number < examples::kDrawings; ++number) {
    const examples::Pixels pixels = examples::Drawing(number);
    examples::Scores scores;
    if (absl::Status status = session->Run({pixels}, {scores}); !status.ok()) return status;
    examples::Show(pixels, scores);
  }
  std::printf("Ran on %s, and compiled %d programs.\n", device->info().name.c_str(),
              device->programs_compiled());
  return absl::OkStatus();
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::fprintf(stderr, "Usage: load_and_run digits.ingot\n");
    return 2;
  }
  const absl::Status status = ReadDigits(words[1]);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
