// Continues a prompt of token numbers with a compiled language model, always by the likeliest
// token. docs/language-models.md says how to make the file, whose cache must be state.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gpu/api/runtime.h"

namespace {

using Tokens = std::vector<int64_t>;

// Few blocks hold a better score, and the test for that is vector code. std::max_element would take
// a tenth of a small model's step.
int64_t Likeliest(absl::Span<const float> scores) {
  constexpr size_t kBlock = 64;
  const float* best = scores.data();
  for (size_t start = 0; start < scores.size(); start += kBlock) {
    const absl::Span<const float> block = scores.subspan(start, kBlock);
    if (block.size() == kBlock) {
      int better = 0;
      for (size_t i = 0; i < kBlock; ++i) better += static_cast<int>(block[i] > *best);
      if (better == 0) continue;
    }
    const float* own = std::max_element(block.begin(), block.end());
    if (*own > *best) best = own;
  }
  return best - scores.data();
}

class Decoder {
 public:
  Decoder(const ingot::Model& model, ingot::Session& session)
      : ports_(model.inputs()), session_(session), values_(ports_.size()), shapes_(ports_.size()) {
    for (const ingot::TensorInfo& port : ports_) {
      if (port.name == "input_ids" && port.type.rank() == 2) most_tokens_ = port.type.shape[1];
    }
  }

  // Reads tokens that follow those so far, and gives the next.
  absl::StatusOr<int64_t> After(absl::Span<const int64_t> tokens) {
    for (size_t start = 0; start < tokens.size(); start += most_tokens_) {
      if (absl::Status ran = Run(tokens.subspan(start, most_tokens_)); !ran.ok()) return ran;
    }
    return Likeliest(absl::MakeSpan(logits_).last(session_.output_shapes()[0].back()));
  }

 private:
  absl::Status Run(absl::Span<const int64_t> tokens) {
    for (size_t i = 0; i < ports_.size(); ++i) {
      if (ports_[i].name == "input_ids") {
        values_[i].assign(tokens.begin(), tokens.end());
      } else if (ports_[i].name == "attention_mask") {
        values_[i].resize(seen_ + tokens.size(), 1);
      } else if (ports_[i].name == "position_ids") {
        values_[i].resize(tokens.size());
        std::iota(values_[i].begin(), values_[i].end(), seen_);
      } else {
        return absl::InvalidArgumentError("the model has the unknown input " + ports_[i].name);
      }
      shapes_[i] = {1, std::ssize(values_[i])};
    }
    if (absl::Status sized = session_.SetInputShapes(shapes_); !sized.ok()) return sized;
    logits_.resize(ingot::ElementCount(session_.output_shapes()[0]));
    seen_ += std::ssize(tokens);
    return session_.Run(std::vector<ingot::InputView>(values_.begin(), values_.end()), {logits_});
  }

  absl::Span<const ingot::TensorInfo> ports_;
  ingot::Session& session_;
  std::vector<float> logits_;
  std::vector<Tokens> values_;  // This and the next, for each input.
  std::vector<ingot::Shape> shapes_;
  int64_t most_tokens_ = 1;  // In one run.
  int64_t seen_ = 0;
};

absl::Status Generate(const char* path, int64_t count, absl::Span<const int64_t> prompt) {
  absl::StatusOr<ingot::Device> device = ingot::OpenDevice();
  if (!device.ok()) return device.status();
  absl::StatusOr<ingot::Model> model = ingot::Load(*device, path);
  if (!model.ok()) return model.status();
  if (model->state().empty() || model->outputs().size() != 1 ||
      model->outputs()[0].type.rank() == 0) {
    return absl::InvalidArgumentError(
        "the model must give only logits, and keep its cache: compile it with --state");
  }
  absl::StatusOr<ingot::Session> session = model->NewSession();
  if (!session.ok()) return session.status();

  Decoder decoder(*model, *session);
  absl::StatusOr<int64_t> token = decoder.After(prompt);
  const auto start = std::chrono::steady_clock::now();
  for (int64_t made = 1; token.ok(); ++made) {
    std::printf("%" PRId64 "%c", *token, made < count ? ' ' : '\n');
    if (made == count) break;
    token = decoder.After({*token});
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (token.ok() && count > 1) {
    std::printf("%.1f tokens/s\n", static_cast<double>(count - 1) / time.count());
  }
  return token.status();
}

}  // namespace

int main(int count, char** words) {
  Tokens numbers;
  for (int i = 2; i < count; ++i) {
    const char* end = words[i] + std::strlen(words[i]);
    int64_t number = -1;
    numbers.push_back(std::from_chars(words[i], end, number).ptr == end ? number : -1);
  }
  if (numbers.size() < 2 || numbers[0] < 1 || std::ranges::min(numbers) < 0) {
    std::fprintf(stderr, "Usage: generate decoder.ingot COUNT TOKEN...\n");
    return 2;
  }
  const absl::Status status = Generate(words[1], numbers[0], absl::MakeSpan(numbers).subspan(1));
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
