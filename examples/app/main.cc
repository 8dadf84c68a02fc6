#include <algorithm>
#include <cstdio>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/api/runtime.h"

namespace {

absl::Status Classify(const std::vector<float>& pixels, std::vector<float>& scores) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDevice();
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::Load(*device, "digits.ingot");
  if (!model.ok()) return model.status();
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();
  return session->Run({pixels}, {scores});
}

}  // namespace

int main() {
  std::vector<float> pixels(8 * 8);
  for (int row = 0; row < 8; ++row) pixels[8 * row + 3] = pixels[8 * row + 4] = 1;
  std::vector<float> scores(10);
  if (const absl::Status status = Classify(pixels, scores); !status.ok()) {
    std::fprintf(stderr, "%s\n", status.ToString().c_str());
    return 1;
  }
  const auto best = std::max_element(scores.begin(), scores.end());
  std::printf("The stroke is a %td.\n", best - scores.begin());
  return 0;
}
