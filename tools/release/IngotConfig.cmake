# Ingot::c_runtime   The C API, without the compiler.
# Ingot::c_compiler  All of the C API. Link only one of these two.
# Ingot::cpp         The C++ API, with the Abseil that it was built with.
# Ingot::ingot       The command.

if(TARGET Ingot::ingot)
  return()
endif()

function(_ingot_add_targets prefix)
  add_executable(Ingot::ingot IMPORTED)
  add_library(Ingot::c_compiler SHARED IMPORTED)
  add_library(Ingot::c_runtime SHARED IMPORTED)
  add_library(Ingot::cpp STATIC IMPORTED)
  set_property(TARGET Ingot::ingot PROPERTY IMPORTED_LOCATION "${prefix}/bin/ingot")
  set_property(TARGET Ingot::c_compiler PROPERTY IMPORTED_LOCATION "${prefix}/lib/libingot.so.1")
  set_property(TARGET Ingot::c_runtime PROPERTY IMPORTED_LOCATION
               "${prefix}/lib/libingot_runtime.so.1")
  set_property(TARGET Ingot::cpp PROPERTY IMPORTED_LOCATION "${prefix}/lib/libingot_cpp.a")
  set_property(TARGET Ingot::c_compiler Ingot::c_runtime Ingot::cpp
               PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include/ingot")

  file(GLOB abseil "${prefix}/lib/ingot/libabsl_*")
  target_compile_features(Ingot::cpp INTERFACE cxx_std_20)
  target_include_directories(Ingot::cpp INTERFACE "${prefix}/include/ingot/abseil")
  target_link_libraries(Ingot::cpp INTERFACE ${abseil} ${CMAKE_DL_LIBS} -pthread)
  # Abseil's libraries then find each other by the app's search path.
  target_link_options(Ingot::cpp INTERFACE LINKER:--disable-new-dtags)
endfunction()

get_filename_component(_ingot_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
_ingot_add_targets("${_ingot_prefix}")
unset(_ingot_prefix)

# ingot_model(NAME MODEL [FLAG]...) compiles MODEL into NAME.ingot in the current binary folder, on a
# device of this machine. The flags are those of `ingot compile`; a later --tune overrules this one.
function(ingot_model name model)
  get_filename_component(model "${model}" ABSOLUTE)
  add_custom_command(
    OUTPUT "${name}.ingot"
    COMMAND Ingot::ingot compile "${model}" -o "${name}.ingot" --no-cache --tune off ${ARGN}
    DEPENDS "${model}" Ingot::ingot
    VERBATIM)
  add_custom_target("${name}" ALL DEPENDS "${name}.ingot")
endfunction()
