cmake_minimum_required(VERSION 3.21)
project(onnxtop VERSION 0.1.0 DESCRIPTION "htop for ONNX models" LANGUAGES C)

option(ONNXTOP_TESTS "Build the tests (needs cmocka and libvterm)" OFF)
option(ONNXTOP_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE ONNXTOP_VERSION="${PROJECT_VERSION}")

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

# A library per part, linked only to the parts before it.
function(add_part name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC include)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_part(base src/base PkgConfig::UTF8PROC Threads::Threads m)
target_include_directories(base PRIVATE ${XXHASH_INCLUDE_DIRS})
add_part(model src/model base)
add_part(infer src/infer model)
add_part(analysis src/analysis infer PkgConfig::PCRE2)
set_source_files_properties(src/analysis/weight_stats.c src/model/elem.c
  PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-ftree-vectorize")
add_part(report src/report analysis PkgConfig::JANSSON ${CMAKE_DL_LIBS})
add_part(profiler profiler report)
add_part(views views report profiler PkgConfig::NCURSES)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(onnxtop ${cli_sources})
target_link_libraries(onnxtop PRIVATE views)
