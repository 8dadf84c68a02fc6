#include "gpu/api/python/native/object.h"

#include <pthread.h>

#include <atomic>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace ingot::python {
namespace {

// No status code stands for a wrong type, so a payload marks it.
constexpr char kWrongType[] = "WRONG_TYPE";

std::atomic<bool> is_forked = false;

std::string Represent(PyObject* object) {
  const Object text = CallIn("reprlib", "repr", object);
  Py_ssize_t size = 0;
  const char* bytes = text ? PyUnicode_AsUTF8AndSize(text.get(), &size) : nullptr;
  PyErr_Clear();
  return bytes != nullptr ? std::string(bytes, size) : "this";
}

}  // namespace

Object Share(PyObject* borrowed) { return Object(Py_NewRef(borrowed)); }

Object CallIn(const char* module, const char* function, PyObject* argument) {
  const Object imported(argument != nullptr ? PyImport_ImportModule(module) : nullptr);
  return Object(imported ? PyObject_CallMethod(imported.get(), function, "(O)", argument)
                         : nullptr);
}

Object NewText(absl::string_view text) {
  return Object(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
}

absl::StatusOr<std::string> ReadText(PyObject* text_or_path, const std::string& name) {
  const Object text(PyOS_FSPath(text_or_path));
  const Object bytes(text ? PyUnicode_AsEncodedString(text.get(), "utf-8", "surrogateescape")
                          : nullptr);
  if (!bytes) return WrongType(name, "a string or a path", text_or_path);
  std::string read(PyBytes_AsString(bytes.get()), PyBytes_Size(bytes.get()));
  if (absl::StrContains(read, '\0')) return WrongValue(name, "text without a NUL", text_or_path);
  return read;
}

absl::Status WrongValue(const std::string& name, absl::string_view wanted, PyObject* given) {
  PyErr_Clear();
  return absl::InvalidArgumentError(absl::StrCat(name, name.empty() ? "" : ": ", "expected ",
                                                 wanted, ", not ", Represent(given)));
}

absl::Status WrongType(const std::string& name, absl::string_view wanted, PyObject* given) {
  absl::Status status = WrongValue(name, wanted, given);
  status.SetPayload(kWrongType, {});
  return status;
}

Object Raise(const absl::Status& status) {
  const std::string code =
      status.GetPayload(kWrongType) ? kWrongType : absl::StatusCodeToString(status.code());
  const Object type = CallIn("ingot._errors", "class_of", NewText(code).get());
  // A message must be printable, whatever bytes the model's names have.
  const absl::string_view message = status.message();
  const Object text(type ? PyUnicode_DecodeUTF8(message.data(), message.size(), "backslashreplace")
                         : nullptr);
  if (text) PyErr_SetObject(type.get(), text.get());
  return nullptr;
}

void NoteDriversInUse() {
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

absl::Status CheckNotForked() {
  if (!is_forked) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "this process was forked from one that had used a device, and drivers do not survive a fork. "
      "Fork before the first device is listed or opened, or start processes with "
      "multiprocessing.get_context(\"spawn\").");
}

}  // namespace ingot::python
