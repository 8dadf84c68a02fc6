#ifndef INGOT_GPU_API_PYTHON_NATIVE_CONVERT_H_
#define INGOT_GPU_API_PYTHON_NATIVE_CONVERT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/api/python/native/fields.h"
#include "gpu/api/python/native/object.h"
#include "gpu/api/runtime.h"
#include "gpu/api/tensor.h"
#include "gpu/common/base/status_macros.h"

// Converts values between C++ and Python, by their C++ types.
namespace ingot::python {

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

// Python holds a copy of these in a capsule. Each keeps alive what it needs.
template <typename T>
concept Handle = std::is_same_v<T, Device> || std::is_same_v<T, Model> ||
    std::is_same_v<T, DeviceMemory> || std::is_same_v<T, Fence> || kIsA<T, std::shared_ptr>;

template <Handle T>
void DropHandle(PyObject* capsule) {
  if (!CheckNotForked().ok()) return;  // The child leaves it to its own end.
  const T* handle = static_cast<T*>(PyCapsule_GetPointer(capsule, typeid(T).name()));
  PyThreadState* thread = PyEval_SaveThread();  // The device may be busy for another thread.
  delete handle;
  PyEval_RestoreThread(thread);
}

template <typename T>
Object ToPython(T value) {
  if constexpr (std::is_same_v<T, absl::Status>) {
    return value.ok() ? Share(Py_None) : Raise(value);
  } else if constexpr (kIsA<T, absl::StatusOr>) {
    return value.ok() ? ToPython(*std::move(value)) : Raise(value.status());
  } else if constexpr (kIsA<T, std::optional>) {
    return value ? ToPython(*std::move(value)) : Share(Py_None);
  } else if constexpr (Handle<T>) {
    return Object(PyCapsule_New(new T(std::move(value)), typeid(T).name(), DropHandle<T>));
  } else if constexpr (std::is_same_v<T, bool>) {
    return Object(PyBool_FromLong(value));
  } else if constexpr (std::is_integral_v<T>) {
    return Object(PyLong_FromLongLong(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    return Object(PyFloat_FromDouble(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return NewText(value);
  } else if constexpr (std::is_same_v<T, ScalarType>) {
    return CallIn("numpy", "dtype", NewText(NameOf(value)).get());
  } else if constexpr (std::is_enum_v<T>) {
    for (const auto& [name, each] : NamesOf(value)) {
      if (each == value) return NewText(name);
    }
    return Raise(absl::InternalError(absl::StrCat("a ", typeid(T).name(), " has no Python name")));
  } else if constexpr (std::is_same_v<T, std::vector<uint8_t>>) {
    return Object(
        PyBytes_FromStringAndSize(reinterpret_cast<const char*>(value.data()), value.size()));
  } else if constexpr (requires { value.begin(); }) {
    Object tuple(PyTuple_New(value.size()));
    Py_ssize_t index = 0;
    for (auto& each : value) {
      Object item = tuple ? ToPython(std::move(each)) : nullptr;
      if (!item || PyTuple_SetItem(tuple.get(), index++, item.release()) != 0) return nullptr;
    }
    return tuple;
  } else {
    Object dict(PyDict_New());
    Fields(value, [&dict](const char* name, auto& field) {
      const Object item = dict ? ToPython(std::move(field)) : nullptr;
      if (!item || PyDict_SetItemString(dict.get(), name, item.get()) != 0) dict = nullptr;
    });
    return dict;
  }
}

// `name` says in an error what the object is: a keyword, or a part of one.
template <typename T>
absl::StatusOr<T> FromPython(PyObject* object, const std::string& name);

// NumPy's array interface stands in for the buffer protocol, which is stable only from Python 3.11.
// The view lasts as long as the array.
template <typename View>
absl::StatusOr<View> ReadArray(PyObject* array, const std::string& name) {
  struct ArrayInterface {
    int two;
    int rank;
    char kind;
    int item_bytes;
    int flags;
    const Py_ssize_t* shape;
    const Py_ssize_t* strides;
    void* data;
  };
  constexpr int kContiguous = 0x1;
  constexpr int kWritable = 0x400;
  constexpr int kNeeded = kContiguous | (std::is_same_v<View, OutputView> ? kWritable : 0);
  static PyObject* const attribute = PyUnicode_InternFromString("__array_struct__");
  const Object capsule(PyObject_GetAttr(array, attribute));
  const auto* info = static_cast<ArrayInterface*>(
      capsule ? PyCapsule_GetPointer(capsule.get(), nullptr) : nullptr);
  if (info == nullptr || (info->flags & kNeeded) != kNeeded) {
    return WrongType(name, "a contiguous NumPy array", array);
  }
  size_t bytes = info->item_bytes;
  for (int axis = 0; axis < info->rank; ++axis) bytes *= info->shape[axis];
  return View(info->data, bytes);
}

template <typename Enum>
absl::StatusOr<Enum> ReadEnum(PyObject* object, const std::string& name) {
  Object word = Share(object);
  if constexpr (std::is_same_v<Enum, ScalarType>) {
    const Object dtype = CallIn("numpy", "dtype", object);
    word.reset(dtype ? PyObject_Str(dtype.get()) : nullptr);
  }
  std::vector<std::string> choices;
  for (const auto& [choice, value] : NamesOf(Enum())) {
    const std::string& text = choices.emplace_back(choice);
    if (word && PyUnicode_Check(word.get()) &&
        PyUnicode_CompareWithASCIIString(word.get(), text.c_str()) == 0) {
      return value;
    }
  }
  return WrongValue(name, absl::StrCat("one of '", absl::StrJoin(choices, "', '"), "'"), object);
}

template <typename Item>
absl::StatusOr<std::vector<Item>> ReadSequence(PyObject* object, const std::string& name) {
  // One number stands for all channels.
  if (std::is_floating_point_v<Item> && !PySequence_Check(object)) {
    ASSIGN_OR_RETURN(Item item, FromPython<Item>(object, name));
    return std::vector<Item>{std::move(item)};
  }
  const bool is_sequence = PySequence_Check(object) && !PyUnicode_Check(object);
  const Object tuple(is_sequence ? PySequence_Tuple(object) : nullptr);
  if (!tuple) return WrongType(name, "a sequence", object);
  std::vector<Item> items;
  items.reserve(PyTuple_Size(tuple.get()));
  for (Py_ssize_t index = 0; index < PyTuple_Size(tuple.get()); ++index) {
    ASSIGN_OR_RETURN(Item item, FromPython<Item>(PyTuple_GetItem(tuple.get(), index), name));
    items.push_back(std::move(item));
  }
  return items;
}

// One size, or a pair of the least and the greatest.
inline absl::StatusOr<SizeRange> ReadRange(PyObject* object, const std::string& name) {
  if (!PyTuple_Check(object) && !PyList_Check(object)) {
    ASSIGN_OR_RETURN(const int64_t size, FromPython<int64_t>(object, name));
    return SizeRange{.min = size, .max = size};
  }
  ASSIGN_OR_RETURN(const std::vector<int64_t> ends, ReadSequence<int64_t>(object, name));
  if (ends.size() != 2) return WrongValue(name, "a size, or a pair (min, max)", object);
  return SizeRange{.min = ends[0], .max = ends[1]};
}

// Calls `take` with each key and value of a mapping.
absl::Status ReadItems(PyObject* object, const std::string& name, auto take) {
  const Object items(PyMapping_Items(object));
  if (!items) return WrongType(name, "a dict", object);
  for (Py_ssize_t index = 0; index < PyList_Size(items.get()); ++index) {
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    if (!PyArg_ParseTuple(PyList_GetItem(items.get(), index), "UO", &key, &value)) {
      return WrongType(name, "a dict whose keys are strings", object);
    }
    ASSIGN_OR_RETURN(const std::string text, ReadText(key, name));
    RETURN_IF_ERROR(take(text, value));
  }
  return absl::OkStatus();
}

// A field that is missing, or None, keeps its default.
template <typename Struct>
absl::StatusOr<Struct> ReadStruct(PyObject* object, const std::string& name) {
  Struct result;
  RETURN_IF_ERROR(ReadItems(object, name, [&](const std::string& key, PyObject* value) {
    std::optional<absl::Status> status;
    std::vector<std::string> known;
    Fields(result, [&]<typename Field>(const char* field_name, Field& field) {
      known.push_back(field_name);
      if (key != field_name) return;
      status = absl::OkStatus();
      if (value == Py_None) return;
      auto read = FromPython<Field>(value, absl::StrCat(name, name.empty() ? "" : ".", key));
      status = read.status();
      if (read.ok()) field = *std::move(read);
    });
    if (status) return *status;
    return WrongType(name, absl::StrCat("one of the keywords ", absl::StrJoin(known, ", ")),
                     NewText(key).get());
  }));
  return result;
}

template <typename T>
absl::StatusOr<T> FromPython(PyObject* object, const std::string& name) {
  if constexpr (kIsA<T, std::optional>) {
    if (object == Py_None) return T();
    ASSIGN_OR_RETURN(auto value, FromPython<typename T::value_type>(object, name));
    return T(std::move(value));
  } else if constexpr (Handle<T>) {
    const void* handle = PyCapsule_GetPointer(object, typeid(T).name());
    if (handle == nullptr) return WrongType(name, "another of Ingot's objects", object);
    return *static_cast<const T*>(handle);
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!PyBool_Check(object)) return WrongType(name, "True or False", object);
    return object == Py_True;
  } else if constexpr (std::is_integral_v<T>) {
    const Object integer(PyBool_Check(object) ? nullptr : PyNumber_Index(object));
    if (!integer) return WrongType(name, "an integer", object);
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(integer.get(), &overflow);
    if (overflow == 0 && std::in_range<T>(value)) return static_cast<T>(value);
    return WrongValue(name, absl::StrCat("an integer of ", 8 * sizeof(T), " bits"), object);
  } else if constexpr (std::is_floating_point_v<T>) {
    const double value = PyFloat_AsDouble(object);
    if (PyErr_Occurred() != nullptr) return WrongType(name, "a number", object);
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return ReadText(object, name);
  } else if constexpr (std::is_enum_v<T>) {
    return ReadEnum<T>(object, name);
  } else if constexpr (std::is_same_v<T, SizeRange>) {
    return ReadRange(object, name);
  } else if constexpr (kIsA<T, HostView>) {
    return ReadArray<T>(object, name);
  } else if constexpr (std::is_same_v<T, std::vector<uint8_t>>) {
    if (!PyBytes_Check(object)) return WrongType(name, "bytes", object);
    return T(PyBytes_AsString(object), PyBytes_AsString(object) + PyBytes_Size(object));
  } else if constexpr (kIsA<T, std::vector>) {
    return ReadSequence<typename T::value_type>(object, name);
  } else if constexpr (kIsA<T, std::map>) {
    T map;
    RETURN_IF_ERROR(ReadItems(object, name, [&](const std::string& key, PyObject* value) {
      using Value = typename T::mapped_type;
      ASSIGN_OR_RETURN(map[key], FromPython<Value>(value, absl::StrCat(name, "[\"", key, "\"]")));
      return absl::OkStatus();
    }));
    return map;
  } else {
    return ReadStruct<T>(object, name);
  }
}

}  // namespace ingot::python

#endif  // INGOT_GPU_API_PYTHON_NATIVE_CONVERT_H_
