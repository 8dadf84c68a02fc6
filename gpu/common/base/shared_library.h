#ifndef INGOT_GPU_COMMON_BASE_SHARED_LIBRARY_H_
#define INGOT_GPU_COMMON_BASE_SHARED_LIBRARY_H_

#include <dlfcn.h>

#include <initializer_list>

namespace ingot {

// A library opened at run time. It is never closed: drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  // Takes the first that opens.
  SharedLibrary(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
  }

  bool is_open() const { return handle_ != nullptr; }

  template <typename Function>
  bool Find(const char* name, Function& function) const {
    function = is_open() ? reinterpret_cast<Function>(dlsym(handle_, name)) : nullptr;
    return function != nullptr;
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace ingot

#endif  // INGOT_GPU_COMMON_BASE_SHARED_LIBRARY_H_
