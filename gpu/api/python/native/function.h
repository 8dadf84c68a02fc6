#ifndef INGOT_GPU_API_PYTHON_NATIVE_FUNCTION_H_
#define INGOT_GPU_API_PYTHON_NATIVE_FUNCTION_H_

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gpu/api/python/native/convert.h"
#include "gpu/api/python/native/object.h"

// Makes a Python function of a C++ function or const method.
namespace ingot::python {

template <typename Result, typename... Parameters>
std::tuple<std::decay_t<Parameters>...> ParametersOf(Result (*)(Parameters...));
template <typename Result, typename Class, typename... Parameters>
std::tuple<Class, std::decay_t<Parameters>...> ParametersOf(Result (Class::*)(Parameters...) const);

// Only the standard library throws, when it cannot allocate.
inline Object RaiseOutOfMemory() { return Raise(absl::ResourceExhaustedError("out of memory")); }

// The function runs without the interpreter's lock, and sees no Python object.
template <auto kFunction, typename Parameters, size_t... kIndex>
Object Call([[maybe_unused]] PyObject* const* given, std::index_sequence<kIndex...>) {
  absl::Status status = CheckNotForked();
  [[maybe_unused]] auto arguments =
      std::make_tuple(FromPython<std::tuple_element_t<kIndex, Parameters>>(given[kIndex], "")...);
  (status.Update(std::get<kIndex>(arguments).status()), ...);
  if (!status.ok()) return Raise(status);

  const auto invoke = [&] {
    return std::invoke(kFunction, *std::move(std::get<kIndex>(arguments))...);
  };
  std::optional<decltype(invoke())> result;
  // No destructor takes the lock back, because at exit Python ends a daemon thread in that call.
  PyThreadState* thread = PyEval_SaveThread();
  try {
    result.emplace(invoke());
  } catch (const std::exception&) {
  }
  PyEval_RestoreThread(thread);
  return result ? ToPython(*std::move(result)) : RaiseOutOfMemory();
}

template <auto kFunction>
PyObject* Enter(PyObject*, PyObject* const* given, Py_ssize_t count) try {
  using Parameters = decltype(ParametersOf(kFunction));
  constexpr size_t kCount = std::tuple_size_v<Parameters>;
  if (count != kCount) return PyErr_Format(PyExc_TypeError, "expected %zu arguments", kCount);
  return Call<kFunction, Parameters>(given, std::make_index_sequence<kCount>()).release();
} catch (const std::exception&) {
  return RaiseOutOfMemory().release();
}

template <auto kFunction>
PyMethodDef Define(const char* name) {
  const auto untyped = reinterpret_cast<void (*)()>(&Enter<kFunction>);
  return {.ml_name = name,
          .ml_meth = reinterpret_cast<PyCFunction>(untyped),
          .ml_flags = METH_FASTCALL};
}

}  // namespace ingot::python

#endif  // INGOT_GPU_API_PYTHON_NATIVE_FUNCTION_H_
