# The commands of ROCm's FindHIP, which compile with hipcc each source that ends in .cu or has the property
# HIP_SOURCE_PROPERTY_FORMAT, and leave the others to the project's own compilers.
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)
set(HIP_ROOT_DIR "${HIP_PATH}" CACHE PATH "Where HIP is")
set(HIP_VERSION 6.2.41134)
set(HIP_VERSION_STRING ${HIP_VERSION})
set(HIP_VERSION_MAJOR 6)
set(HIP_VERSION_MINOR 2)
set(HIP_VERSION_PATCH 41134)

# hipcc links what these commands make, as it may have device code to link too.
if(NOT CMAKE_HIP_COMPILER_LOADED)
  set(CMAKE_HIP_LINK_EXECUTABLE
    "\"${HIP_HIPCC_EXECUTABLE}\" <FLAGS> <CMAKE_CXX_LINK_FLAGS> <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
  foreach(kind EXECUTABLE SHARED_LIBRARY)
    set(CMAKE_${kind}_RUNTIME_HIP_FLAG "-Wl,-rpath,")
    set(CMAKE_${kind}_RUNTIME_HIP_FLAG_SEP ":")
  endforeach()
endif()

macro(hip_include_directories)
  foreach(hip_folder ${ARGN})
    list(APPEND HIP_HIPCC_INCLUDE_ARGS_USER "$<$<BOOL:${hip_folder}>:-I${hip_folder}>")
  endforeach()
endmacro()

macro(hip_reset_flags)
  foreach(hip_suffix "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
    unset(HIP_HIPCC_FLAGS${hip_suffix})
    unset(HIP_CLANG_FLAGS${hip_suffix})
  endforeach()
endmacro()

# The flags for this build type. Among the options, a word such as DEBUG begins those that are for one type only.
function(_hip_flags result)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  set(flags ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}} ${HIP_CLANG_FLAGS} ${HIP_CLANG_FLAGS_${type}}
    ${HIP_HIPCC_FLAGS} ${HIP_HIPCC_FLAGS_${type}})
  set(section ALL)
  foreach(word ${ARGN})
    if(word MATCHES "^(ALL|DEBUG|RELEASE|RELWITHDEBINFO|MINSIZEREL)$")
      set(section ${word})
    elseif(section MATCHES "^(ALL|${type})$")
      list(APPEND flags "${word}")
    endif()
  endforeach()
  # Projects give several flags in one string as often as a list of them.
  list(JOIN flags " " flags)
  separate_arguments(flags UNIX_COMMAND "${flags}")
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# Gives the objects that hipcc will make for a target, and the sources that it makes them of.
function(hip_prepare_target_commands target format objects_result sources_result)
  cmake_parse_arguments(given "STATIC;SHARED;MODULE;EXCLUDE_FROM_ALL" ""
    "HIPCC_OPTIONS;CLANG_OPTIONS;HCC_OPTIONS;NVCC_OPTIONS" ${ARGN})
  _hip_flags(flags ${given_CLANG_OPTIONS} ALL ${given_HIPCC_OPTIONS})
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(objects)
  set(sources)
  foreach(source ${given_UNPARSED_ARGUMENTS})
    get_source_file_property(is_header "${source}" HEADER_FILE_ONLY)
    get_source_file_property(is_marked "${source}" HIP_SOURCE_PROPERTY_FORMAT)
    if(is_header OR NOT (is_marked OR source MATCHES "\\.cu$"))
      continue()
    endif()
    get_filename_component(path "${source}" ABSOLUTE)
    file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${path}")
    string(REPLACE "../" "__/" name "${name}")
    set(object "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.hip/${name}.o")
    get_filename_component(folder "${object}" DIRECTORY)
    add_custom_command(OUTPUT "${object}" DEPENDS "${path}" DEPFILE "${object}.d"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND "${HIP_HIPCC_EXECUTABLE}" -c -fPIC ${flags} ${HIP_HIPCC_INCLUDE_ARGS_USER}
        "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
        -MD -MF "${object}.d" -o "${object}" -x hip "${path}"
      COMMENT "Building HIPCC object ${name}.o" COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}")
    list(APPEND sources "${source}")
  endforeach()
  set(${objects_result} ${objects} PARENT_SCOPE)
  set(${sources_result} ${sources} PARENT_SCOPE)
endfunction()

# Gives the arguments for add_executable or add_library, with objects in place of the sources that hipcc compiles.
function(_hip_target_arguments result target)
  hip_prepare_target_commands(${target} OBJ objects sources ${ARGN})
  cmake_parse_arguments(given "STATIC;SHARED;MODULE;EXCLUDE_FROM_ALL" ""
    "HIPCC_OPTIONS;CLANG_OPTIONS;HCC_OPTIONS;NVCC_OPTIONS" ${ARGN})
  set(keywords ${ARGN})
  list(FILTER keywords INCLUDE REGEX "^(STATIC|SHARED|MODULE|EXCLUDE_FROM_ALL)$")
  list(REMOVE_ITEM given_UNPARSED_ARGUMENTS "" ${sources})
  set(${result} ${keywords} ${given_UNPARSED_ARGUMENTS} ${objects} PARENT_SCOPE)
endfunction()

function(hip_add_executable target)
  _hip_target_arguments(arguments ${target} ${ARGN})
  add_executable(${target} ${arguments})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE HIP)
  if(NOT CMAKE_HIP_ARCHITECTURES)
    set_target_properties(${target} PROPERTIES HIP_ARCHITECTURES OFF)
  endif()
endfunction()

function(hip_add_library target)
  _hip_target_arguments(arguments ${target} ${ARGN})
  add_library(${target} ${arguments})
  # As properties, since target_link_libraries would tie the project to one of its two signatures.
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${HIP_PATH}/lib/libamdhip64.so.6")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${HIP_PATH}/lib/libamdhip64.so.6")
endfunction()
cmake_policy(POP)
