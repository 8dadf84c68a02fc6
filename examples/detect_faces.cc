// Draws a box around each face in a photo, with MediaPipe's face_detection_short_range.tflite.
// The model is compiled the first time, and comes from the cache after that.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/photo.h"
#include "gpu/api/compiler.h"
#include "gpu/api/runtime.h"

namespace {

constexpr int kSide = 128;
constexpr int kAnchors = 896;  // Two in each cell of a 16x16 grid, then six in each of an 8x8 one.
constexpr int kValues = 16;    // A box's centre and size, then six landmarks, from its anchor.

struct Point {
  float x, y;
};

// In the photo's pixels.
struct Face {
  float score;
  float left, top, right, bottom;
  std::array<Point, 6> landmarks;

  float area() const { return (right - left) * (bottom - top); }
};

Point AnchorAt(int index) {
  const bool is_fine = index < 512;
  const int cells = is_fine ? 16 : 8;
  const int cell = is_fine ? index / 2 : (index - 512) / 6;
  const int row = cell / cells;
  return {(cell % cells + 0.5f) * kSide / cells, (row + 0.5f) * kSide / cells};
}

Face Decode(int index, const float* values, float logit, float scale) {
  const Point anchor = AnchorAt(index);
  const auto point = [&](int at) {
    return Point{(anchor.x + values[at]) * scale, (anchor.y + values[at + 1]) * scale};
  };
  const auto [x, y] = point(0);
  const Point half = {values[2] * scale / 2, values[3] * scale / 2};
  return {1 / (1 + std::exp(-logit)),
          x - half.x,
          y - half.y,
          x + half.x,
          y + half.y,
          {point(4), point(6), point(8), point(10), point(12), point(14)}};
}

bool AreSameFace(const Face& a, const Face& b) {
  const float shared = std::max(0.f, std::min(a.right, b.right) - std::max(a.left, b.left)) *
                       std::max(0.f, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
  return shared > 0.3f * (a.area() + b.area() - shared);
}

absl::StatusOr<std::vector<Face>> Detect(const char* path, const examples::Photo& photo) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDevice();
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::CompileOrLoad(*device, path);
  if (!model.ok()) return model.status();
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();

  const std::vector<float> pixels = photo.ToSquare(kSide);
  std::vector<float> boxes(kAnchors * kValues);
  std::vector<float> logits(kAnchors);
  if (absl::Status status = session->Run({pixels}, {boxes, logits}); !status.ok()) return status;

  std::vector<Face> found;
  const float scale = 1.f * photo.longer_side() / kSide;
  for (int i = 0; i < kAnchors; ++i) {
    if (logits[i] > 0) found.push_back(Decode(i, &boxes[i * kValues], logits[i], scale));
  }
  std::sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.score > b.score; });
  std::vector<Face> faces;
  for (const Face& face : found) {
    const auto is_same = [&](const Face& better) { return AreSameFace(face, better); };
    if (std::none_of(faces.begin(), faces.end(), is_same)) faces.push_back(face);
  }
  return faces;
}

void Draw(const Face& face, examples::Photo& photo) {
  const int pen = 1 + photo.longer_side() / 500;
  const auto line = [&](float left, float top, float right, float bottom) {
    photo.Fill(left - pen, top - pen, right + pen, bottom + pen, {0, 255, 0});
  };
  for (const float y : {face.top, face.bottom}) line(face.left, y, face.right, y);
  for (const float x : {face.left, face.right}) line(x, face.top, x, face.bottom);
  for (const auto [x, y] : face.landmarks) line(x, y, x, y);
}

}  // namespace

int main(int count, char** words) {
  if (count != 4) {
    std::fprintf(stderr, "Usage: detect_faces face_detection_short_range.tflite PHOTO OUT.png\n");
    return 2;
  }
  std::optional<examples::Photo> photo = examples::Photo::Read(words[2]);
  if (!photo) {
    std::fprintf(stderr, "%s cannot be read as a PNG or JPEG picture\n", words[2]);
    return 1;
  }
  const absl::StatusOr<std::vector<Face>> faces = Detect(words[1], *photo);
  if (!faces.ok()) {
    std::fprintf(stderr, "%s\n", faces.status().ToString().c_str());
    return 1;
  }
  for (const Face& face : *faces) {
    std::printf("A face from (%.0f, %.0f) to (%.0f, %.0f), %.0f%% sure\n", face.left, face.top,
                face.right, face.bottom, 100 * face.score);
    Draw(face, *photo);
  }
  if (faces->empty()) std::printf("No face\n");
  if (photo->WritePng(words[3])) return 0;
  std::perror(words[3]);
  return 1;
}
