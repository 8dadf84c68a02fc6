#ifndef INGOT_GPU_COMMON_IMPORT_REFUSAL_H_
#define INGOT_GPU_COMMON_IMPORT_REFUSAL_H_

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gpu/common/ir/graph.h"

namespace ingot {

// Collects the causes for which a model is refused, to name them all in one message.
class Refusal {
 public:
  // Operators of one kind that have the same cause share a line. `origin` may be empty.
  void Add(const Origin& origin, const absl::Status& cause);
  void AddUnsupported(const Origin& origin);

  bool empty() const { return unsupported_.empty() && causes_.empty(); }
  // Unsupported operators come first. The code is kUnimplemented if any cause has that.
  absl::Status status() const;

 private:
  struct Nodes {
    Origin first;
    std::set<std::string> names;  // A loop meets one node many times.

    void Add(const Origin& origin);
    std::string Text() const;
  };

  std::map<std::string, Nodes> unsupported_;  // By kind.
  std::vector<std::pair<Nodes, absl::Status>> causes_;
  std::map<std::pair<std::string, std::string>, int> positions_;  // By kind and message.
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_REFUSAL_H_
