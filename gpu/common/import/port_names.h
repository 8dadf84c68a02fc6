#ifndef INGOT_GPU_COMMON_IMPORT_PORT_NAMES_H_
#define INGOT_GPU_COMMON_IMPORT_PORT_NAMES_H_

#include <algorithm>
#include <string>
#include <vector>

#include "gpu/common/import/model_file.h"

namespace ingot {

// By its name, or else by its alias. Null if there is none.
inline const DeclaredPort* FindPort(const std::vector<DeclaredPort>& ports,
                                    const std::string& name) {
  auto port = std::ranges::find(ports, name, &DeclaredPort::name);
  if (port == ports.end() && !name.empty())
    port = std::ranges::find(ports, name, &DeclaredPort::alias);
  return port == ports.end() ? nullptr : &*port;
}

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_IMPORT_PORT_NAMES_H_
