pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(VTERM REQUIRED IMPORTED_TARGET vterm)

add_library(fixture STATIC fixture_model.c fixture_shell.c terminal_session.c)
target_link_libraries(fixture PUBLIC profiler PkgConfig::CMOCKA PkgConfig::VTERM util)
target_compile_definitions(fixture PUBLIC
  ONNXTOP_SOURCE="${PROJECT_SOURCE_DIR}" ONNXTOP_BUILD="${PROJECT_BINARY_DIR}")

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fixture)
  add_dependencies(${name} onnxtop)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
    ENVIRONMENT "VIRTUAL_ENV=${PROJECT_SOURCE_DIR}/.venv")
endforeach()

add_executable(bench_keys ../bench/keys.c)
target_link_libraries(bench_keys PRIVATE fixture)
