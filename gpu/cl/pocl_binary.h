#ifndef INGOT_GPU_CL_POCL_BINARY_H_
#define INGOT_GPU_CL_POCL_BINARY_H_

#include "gpu/common/base/bytes.h"

// Both functions return a binary of any other form or driver as it is.
namespace ingot::cl {

// PoCL's binary holds machine code, and beside it two things that differ at every build: LLVM
// bitcode with the path of a temporary file, and the name of the folder to unpack into. This drops
// the first and derives the second from the code.
SharedBytes MakePoclBinaryReproducible(SharedBytes binary);

// With its cache turned off, PoCL deletes that folder when a program is released, and then aborts
// in every other user of the same binary. This gives each load a folder of its own.
SharedBytes MakePoclBinarySafeToLoad(SharedBytes binary);

}  // namespace ingot::cl

#endif  // INGOT_GPU_CL_POCL_BINARY_H_
