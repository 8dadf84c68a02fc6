#include "gpu/backends/backends.h"

#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "gpu/cl/device.h"
#include "gpu/gl/device.h"
#include "gpu/vk/device.h"

namespace ingot {

std::vector<runtime::Backend> LinkedBackends() {
  return []<size_t... kRows>(std::index_sequence<kRows...>) {
    return std::vector{BackendOf<kApis[kRows].api>()...};
  }
  (std::make_index_sequence<std::size(kApis)>());
}

}  // namespace ingot
