#include "tools/cli/inputs.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gpu/common/base/bytes.h"
#include "gpu/common/base/file.h"
#include "gpu/common/base/lookalike.h"
#include "gpu/common/base/status_macros.h"
#include "gpu/common/base/tensor_type.h"
#include "gpu/common/import/import.h"
#include "gpu/common/import/port_names.h"
#include "gpu/common/ir/tensor.h"
#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/npy.h"
#include "tools/cli/npz.h"
#include "tools/cli/open_sizes.h"
#include "tools/cli/picture.h"
#include "tools/cli/subject.h"

namespace ingot::cli {
namespace {

constexpr int64_t kOpen = -1;

std::string Describe(const DeclaredPort& input) {
  return absl::StrCat("\"", input.name, "\" (", DeclaredTypeText(input), ")");
}

std::string WhatItTakes(const Subject& subject) {
  std::vector<std::string> inputs;
  for (const DeclaredPort& input : subject.inputs) inputs.push_back(Describe(input));
  return absl::StrCat(subject.path, " takes ", Counted(inputs.size(), "input"),
                      inputs.empty() ? "" : ": ", absl::StrJoin(inputs, ", "), ". ");
}

// The arrays of .npz files, by the names that stand for them where a path would.
using Members = std::map<std::string, NpzMember>;

// Replaces the path of an .npz file by a word for each of its arrays that is an input: one that has
// the input's name, or in order one that has none of its own.
absl::StatusOr<std::vector<std::string>> OpenArchives(const std::vector<std::string>& words,
                                                      const Subject& subject, Members& members) {
  std::vector<std::string> opened;
  for (const std::string& word : words) {
    const absl::StatusOr<SharedBytes> file = MapFile(word);
    if (!file.ok() || !IsNpz(file->span())) {
      opened.push_back(word);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<NpzMember> arrays, InFile(word, ListNpz(*file)));
    for (const NpzMember& array : arrays) {
      const std::string path = absl::StrCat(word, "[", array.name, "]");
      members.emplace(path, array);
      if (FindPort(subject.inputs, array.name) != nullptr) {
        opened.push_back(absl::StrCat(array.name, "=", path));
      } else if (arrays.size() == 1 || absl::StartsWith(array.name, "arr_")) {
        opened.push_back(path);
      } else {
        PrintMessage(absl::StrCat("note: ", path, " is no input, so it is ignored"));
      }
    }
  }
  return opened;
}

// Of an .npz file that is given for one input: its only array, or that of the input's name.
absl::StatusOr<SharedBytes> ArrayFor(const DeclaredPort& input, const SharedBytes& archive) {
  ASSIGN_OR_RETURN(const std::vector<NpzMember> arrays, ListNpz(archive));
  for (const NpzMember& array : arrays) {
    if (arrays.size() == 1 || FindPort({input}, array.name) != nullptr) return Extract(array);
  }
  return absl::InvalidArgumentError("the .npz archive has several arrays, and none of that name");
}

absl::StatusOr<SharedBytes> ContentOf(const std::string& path, const DeclaredPort& input,
                                      const Members& members) {
  if (members.contains(path)) return InFile(path, Extract(members.at(path)));
  ASSIGN_OR_RETURN(SharedBytes file, MapFile(path));
  if (!IsNpz(file.span())) return file;
  return InFile(absl::StrCat(path, ": for input ", Describe(input)), ArrayFor(input, file));
}

// Names and paths may both hold '=', so a word is split only after a name that the model has.
absl::StatusOr<std::vector<std::string>> AssignPaths(const std::vector<std::string>& words,
                                                     const Members& members,
                                                     const Subject& subject) {
  const std::vector<DeclaredPort>& inputs = subject.inputs;
  if (words.size() != inputs.size()) {
    const std::string message =
        absl::StrCat(WhatItTakes(subject), "Give each with -i PATH or -i NAME=PATH; this call has ",
                     words.size(), ".");
    return words.empty() ? WrongCall(message) : absl::InvalidArgumentError(message);
  }
  std::vector<std::string> paths(inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& word : words) {
    const auto starts_word = [&](const std::string& name) {
      return !name.empty() && word.size() > name.size() + 1 && absl::StartsWith(word, name + "=");
    };
    auto named = std::ranges::find_if(inputs, starts_word, &DeclaredPort::name);
    const bool is_alias = named == inputs.end();
    if (is_alias) named = std::ranges::find_if(inputs, starts_word, &DeclaredPort::alias);
    if (named != inputs.end()) {
      std::string& path = paths[named - inputs.begin()];
      if (!path.empty()) return WrongCall(absl::StrCat("-i names \"", named->name, "\" twice"));
      path = word.substr((is_alias ? named->alias : named->name).size() + 1);
    } else if (absl::StrContains(word, '=') && !members.contains(word) &&
               access(word.c_str(), F_OK) != 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          WhatItTakes(subject), "\"", word, "\" is neither a file nor NAME=PATH for one of them."));
    } else {
      unnamed.push_back(word);
    }
  }
  auto next = unnamed.begin();
  for (std::string& path : paths) {
    if (path.empty()) path = *next++;
  }
  return paths;
}

Shape PatternOf(const DeclaredPort& input) {
  Shape pattern;
  for (const Dimension& each : input.dimensions)
    pattern.push_back(each.is_open() ? kOpen : each.size);
  return pattern;
}

bool Fits(const Shape& shape, const Shape& pattern) {
  return std::equal(shape.begin(), shape.end(), pattern.begin(), pattern.end(),
                    [](int64_t size, int64_t wanted) { return wanted == kOpen || size == wanted; });
}

Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

std::string HintFor(const Shape& shape, const Shape& pattern) {
  if (shape.size() == 4 && Fits({shape[0], shape[2], shape[3], shape[1]}, pattern)) {
    return "It looks like NCHW for an NHWC model: use transpose(0, 2, 3, 1).";
  }
  if (shape.size() == 4 && Fits({shape[0], shape[3], shape[1], shape[2]}, pattern)) {
    return "It looks like NHWC for an NCHW model: use transpose(0, 3, 1, 2).";
  }
  if (shape.size() > 1 && shape.size() == pattern.size() &&
      Fits({shape.begin() + 1, shape.end()}, {pattern.begin() + 1, pattern.end()})) {
    return "For another batch size, compile the model with --dynamic-batch MAX.";
  }
  return "Give an array of the input's shape.";
}

// An array may lack the batch axis, or differ in other axes of size 1.
absl::StatusOr<Tensor> FitShape(const Tensor& array, const Shape& pattern) {
  if (Fits(array.shape(), pattern)) return array;
  Shape shape = array.shape();
  if (shape.size() < pattern.size()) shape.insert(shape.begin(), 1);
  if (Fits(shape, pattern))
    return Tensor({.scalar = array.type().scalar, .shape = shape}, array.bytes());
  if (WithoutOnes(shape) == WithoutOnes(pattern)) {
    return Tensor({.scalar = array.type().scalar, .shape = pattern}, array.bytes());
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the array is ", ShapeText(array.shape()), ". ", HintFor(shape, pattern)));
}

absl::StatusOr<Tensor> Decode(const SharedBytes& file, const DeclaredPort& input,
                              const PictureOptions& options) {
  if (IsPicture(file.span())) {
    return DecodePicture(file.span(), {.scalar = input.scalar, .shape = PatternOf(input)}, options);
  }
  if (!IsNpy(file.span())) {
    return absl::InvalidArgumentError(
        ExplainWrongFile(file.span(), "a .npy, .npz, PNG or JPEG file",
                         "Save a picture as PNG, or an array with numpy.save."));
  }
  ASSIGN_OR_RETURN(const Tensor array, DecodeNpy(file.span(), input.scalar));
  return FitShape(array, PatternOf(input));
}

// An array goes in as it is. To ignore these flags would give a plausible wrong result.
absl::Status RefusePictureOptions(const Arguments& arguments) {
  const PictureOptions& options = arguments.picture_options;
  const bool swaps_inputs = options.is_bgr && arguments.picture.empty();
  if (options.normalization == Normalization() && !swaps_inputs) return absl::OkStatus();
  return WrongCall(
      "--mean, --std and --bgr apply to pictures, and no input is one. Prepare the array as the "
      "model expects, and drop them.");
}

absl::StatusOr<std::vector<Tensor>> ReadEach(const std::vector<std::string>& words,
                                             const Members& members, const Arguments& arguments,
                                             const Subject& subject, bool& has_picture) {
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, AssignPaths(words, members, subject));
  std::vector<Tensor> tensors;
  for (int index = 0; index < paths.size(); ++index) {
    const DeclaredPort expected = Expected(subject.inputs[index], subject);
    ASSIGN_OR_RETURN(const SharedBytes file, ContentOf(paths[index], expected, members));
    has_picture = has_picture || IsPicture(file.span());
    absl::StatusOr<Tensor> tensor = Decode(file, expected, arguments.picture_options);
    RETURN_IF_ERROR(
        InFile(absl::StrCat(paths[index], ": for input ", Describe(expected)), tensor.status()));
    tensors.push_back(*std::move(tensor));
  }
  return tensors;
}

absl::StatusOr<std::vector<Tensor>> ReadAll(const Arguments& arguments, Subject& subject) {
  Members members;
  ASSIGN_OR_RETURN(const std::vector<std::string> words,
                   OpenArchives(arguments.inputs, subject, members));
  bool has_picture = false;
  ASSIGN_OR_RETURN(std::vector<Tensor> tensors,
                   ReadEach(words, members, arguments, subject, has_picture));
  if (!has_picture) RETURN_IF_ERROR(RefusePictureOptions(arguments));
  FixOpenDimensions(tensors, subject);
  return tensors;
}

}  // namespace

std::string DeclaredTypeText(const DeclaredPort& input) {
  std::vector<std::string> sizes;
  for (const Dimension& each : input.dimensions) {
    sizes.push_back(each.is_open() ? absl::StrCat("[", each.symbol, "]") : absl::StrCat(each.size));
  }
  const absl::string_view type =
      input.unsupported_type.empty() ? NameOf(input.scalar) : input.unsupported_type;
  if (!input.has_rank) return absl::StrCat(type, " of unknown shape");
  return absl::StrCat(type, " ", sizes.empty() ? ShapeText(Shape()) : absl::StrJoin(sizes, "x"));
}

absl::StatusOr<std::vector<Tensor>> ReadInputFiles(const Arguments& arguments, Subject& subject) {
  absl::StatusOr<std::vector<Tensor>> tensors = ReadAll(arguments, subject);
  if (tensors.ok() || subject.is_compiled()) return tensors;
  // Other inputs would not help a model that is refused.
  const absl::Status imported = ImportGraph(subject).status();
  return absl::IsUnimplemented(imported) ? imported : tensors.status();
}

absl::Status ReadSamples(const Arguments& arguments, Subject& subject) {
  if (arguments.samples.empty() || subject.is_compiled()) return absl::OkStatus();
  Members members;
  ASSIGN_OR_RETURN(const std::vector<std::string> words,
                   OpenArchives(arguments.samples, subject, members));
  const auto count = std::ssize(subject.inputs);
  if (count == 0 || words.size() % count != 0) {
    return WrongCall(absl::StrCat(WhatItTakes(subject),
                                  "A sample has a --sample for each; this call has ", words.size(),
                                  "."));
  }
  bool has_picture = false;
  for (auto first = words.begin(); first != words.end(); first += count) {
    ASSIGN_OR_RETURN(const std::vector<Tensor> tensors,
                     ReadEach({first, first + count}, members, arguments, subject, has_picture));
    auto& sample = subject.options.samples.emplace_back();
    for (int index = 0; index < count; ++index) {
      const auto bytes = tensors[index].bytes().span();
      sample[subject.inputs[index].name] = {.type = tensors[index].type(),
                                            .bytes = {bytes.begin(), bytes.end()}};
    }
  }
  return has_picture || !arguments.inputs.empty() ? absl::OkStatus()
                                                  : RefusePictureOptions(arguments);
}

}  // namespace ingot::cli
