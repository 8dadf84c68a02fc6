#ifndef INGOT_GPU_API_PYTHON_NATIVE_OBJECT_H_
#define INGOT_GPU_API_PYTHON_NATIVE_OBJECT_H_

// The stable ABI of Python 3.10, so that one module serves every later version.
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

// Python's references, text and exceptions. All but the fork guard needs the interpreter's lock.
namespace ingot::python {

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};

// An owned reference. Null stands for a Python exception that has been set.
using Object = std::unique_ptr<PyObject, Release>;

Object Share(PyObject* borrowed);
Object CallIn(const char* module, const char* function, PyObject* argument);

// Bytes that are not UTF-8, in a name or a path, survive the way there and back.
Object NewText(absl::string_view text);
absl::StatusOr<std::string> ReadText(PyObject* text_or_path, const std::string& name);

// Both say that `name` is `given` and not `wanted`, and clear the exception that showed it.
absl::Status WrongType(const std::string& name, absl::string_view wanted, PyObject* given);
absl::Status WrongValue(const std::string& name, absl::string_view wanted, PyObject* given);

Object Raise(const absl::Status& status);  // Sets an ingot.Error, and gives null.

// A fork copies a driver's state without its threads, so whatever the child asks of it may hang.
void NoteDriversInUse();
absl::Status CheckNotForked();

}  // namespace ingot::python

#endif  // INGOT_GPU_API_PYTHON_NATIVE_OBJECT_H_
