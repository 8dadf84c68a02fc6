// Linked into every program of a sanitizer build. It leaves out what the drivers do among
// themselves: they are not instrumented, and not ours to mend.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the sanitizers' names.

const char* __lsan_default_suppressions(void) {
  return "leak:libpocl\n"
         "leak:libRusticlOpenCL\n"
         "leak:swrast\n"
         "leak:libEGL_mesa\n"
         "leak:libvulkan_lvp\n"
         "leak:libVkLayer\n"
         "leak:libLLVM\n"
         "leak:libclang-cpp\n"
         "leak:argz_add_sep\n";  // In glibc's newlocale, where LOCPATH is set.
}

const char* __lsan_default_options(void) { return "print_suppressions=0"; }

// The drivers' LLVM replaces a thread's signal stack, which the sanitizer would then unmap.
const char* __asan_default_options(void) { return "use_sigaltstack=0"; }

// It sees LLVM take locks inside rusticl but not release them, and soon runs out of room.
const char* __tsan_default_options(void) { return "detect_deadlocks=0"; }

const char* __tsan_default_suppressions(void) {
  return "called_from_lib:libRusticlOpenCL.so\n"
         "race:libRusticlOpenCL\n"
         "race:libpocl\n"
         "race:swrast\n"
         "race:libvulkan_lvp\n"
         "race:libVkLayer\n"
         "race:libLLVM\n"
         "race:_dl_deallocate_tls\n";  // glibc frees what a driver's detached thread has left.
}

// A leak in a library that has been unloaded cannot be traced to it.
int dlclose(void* library) {
  (void)library;
  return 0;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
