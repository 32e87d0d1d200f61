# The targets jitkit::shared and jitkit::static.

if(NOT TARGET jitkit::shared)
  get_filename_component(_jitkit_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(jitkit::shared SHARED IMPORTED)
  set_target_properties(jitkit::shared PROPERTIES
    IMPORTED_LOCATION "${_jitkit_prefix}/lib/libjitkit_cache_c.so"
    IMPORTED_NO_SONAME TRUE
    INTERFACE_INCLUDE_DIRECTORIES "${_jitkit_prefix}/include")

  add_library(jitkit::static STATIC IMPORTED)
  set_target_properties(jitkit::static PROPERTIES
    IMPORTED_LOCATION "${_jitkit_prefix}/lib/libjitkit_cache_c.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_jitkit_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")

  unset(_jitkit_prefix)
endif()
