#include "gpu/common/runtime/backend.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace ingot::runtime {
namespace {

// Lower is better.
int RankOf(const FoundDevice& device) {
  if (!device.info.is_software) return 0;
  return device.info.behaviour.is_last_resort ? 2 : 1;
}

void SortBestFirst(std::vector<FoundDevice>& devices) {
  std::stable_sort(devices.begin(), devices.end(), [](const FoundDevice& a, const FoundDevice& b) {
    return RankOf(a) < RankOf(b);
  });
}

void AddDevices(const Backend& backend, Discovery& discovery) {
  absl::StatusOr<std::vector<FoundDevice>> found = backend.find_devices();
  if (!found.ok()) {
    discovery.problems.emplace_back(found.status().message());
    return;
  }
  SortBestFirst(*found);
  for (int number = 0; FoundDevice & device : *found) {
    device.selector = absl::StrCat(backend.name, ":", number++);
    discovery.devices.push_back(std::move(device));
  }
  SortBestFirst(discovery.devices);
}

bool Matches(const FoundDevice& device, absl::string_view text) {
  if (!text.empty() && std::all_of(text.begin(), text.end(), absl::ascii_isdigit)) {
    return absl::EndsWith(device.selector, absl::StrCat(":", text));
  }
  const GpuInfo& info = device.info;
  return absl::StrContains(
      absl::AsciiStrToLower(absl::StrCat(info.name, "\n", info.platform, "\n", info.driver)),
      absl::AsciiStrToLower(text));
}

absl::StatusOr<std::unique_ptr<Device>> OpenFirstMatch(const Discovery& discovery,
                                                       absl::string_view text) {
  std::string listing;
  for (const FoundDevice& device : discovery.devices) {
    if (Matches(device, text)) return device.open();
    absl::StrAppend(&listing, listing.empty() ? "" : ", ", device.selector, " (", device.info.name,
                    ", ", device.info.platform, ")");
  }
  if (listing.empty()) {
    return absl::NotFoundError(
        absl::StrCat("no device was found. ", absl::StrJoin(discovery.problems, " ")));
  }
  return absl::NotFoundError(
      absl::StrCat("no device matches \"", text, "\". Choose one of: ", listing));
}

}  // namespace

Discovery FindDevices(absl::Span<const Backend> backends) {
  Discovery discovery;
  for (const Backend& backend : backends) AddDevices(backend, discovery);
  return discovery;
}

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(absl::Span<const Backend> backends,
                                                   absl::string_view selector) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(selector, absl::MaxSplits(':', 1));
  const auto [api, text] = parts;
  Discovery discovery;
  std::vector<absl::string_view> names;
  bool is_known = selector.empty();
  for (const Backend& backend : backends) {
    names.push_back(backend.name);
    if (!selector.empty() && !absl::EqualsIgnoreCase(api, backend.name)) continue;
    is_known = true;
    if (text == "current" && backend.open_current != nullptr) return backend.open_current();
    AddDevices(backend, discovery);
    // Nothing can beat a real GPU, and starting another API's drivers takes time.
    if (!discovery.devices.empty() && RankOf(discovery.devices.front()) == 0) break;
  }
  if (!is_known) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", selector, "\" names no device: it must be ",
                     absl::StrJoin(names, " or "), ", then optionally :NUMBER or :TEXT"));
  }
  return OpenFirstMatch(discovery, text);
}

}  // namespace ingot::runtime
