# What enable_language(HIP) links every target of that language with.
if(NOT TARGET hip-lang::device)
  get_filename_component(hip_lang_library "${CMAKE_CURRENT_LIST_DIR}/../../libamdhip64.so.6" ABSOLUTE)
  add_library(hip-lang::device INTERFACE IMPORTED)
  set_target_properties(hip-lang::device PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS "$<$<COMPILE_LANGUAGE:HIP>:__HIP_ROCclr__=1>"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:--hip-link>"
    INTERFACE_LINK_LIBRARIES "${hip_lang_library}")
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
