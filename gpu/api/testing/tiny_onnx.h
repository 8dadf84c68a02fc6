#ifndef INGOT_GPU_API_TESTING_TINY_ONNX_H_
#define INGOT_GPU_API_TESTING_TINY_ONNX_H_

#include <string>

// Writes the protobuf of ONNX models for tests. Every number and length is below 128.
namespace ingot::tiny_onnx {

inline std::string Number(int tag, int value) {
  return {static_cast<char>(tag << 3), static_cast<char>(value)};
}

inline std::string Text(int tag, const std::string& value) {
  return std::string{static_cast<char>(tag << 3 | 2), static_cast<char>(value.size())} + value;
}

inline std::string ModelOf(const std::string& graph) {
  return Number(1, 8) + Text(8, Number(2, 13)) + Text(7, graph);
}

}  // namespace ingot::tiny_onnx

#endif  // INGOT_GPU_API_TESTING_TINY_ONNX_H_
