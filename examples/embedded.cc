// Runs a model that the build compiled and put inside this binary.

#include <cstdio>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/digits_embedded.h"
#include "examples/drawings.h"
#include "gpu/api/runtime.h"

namespace {

absl::Status Classify(const examples::Pixels& pixels, examples::Scores& scores) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDevice();
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::LoadFromMemory(*device, examples::DigitsModel());
  if (!model.ok()) return model.status();
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();
  return session->Run({pixels}, {scores});
}

}  // namespace

int main() {
  const examples::Pixels pixels = examples::Drawing(0);
  examples::Scores scores;
  if (const absl::Status status = Classify(pixels, scores); !status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    return 1;
  }
  examples::Show(pixels, scores);
  return 0;
}
