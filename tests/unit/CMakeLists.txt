# Each test_*.c is one program; support/ holds what they share.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(fm_test_support STATIC ${support})
target_link_libraries(fm_test_support PUBLIC fm_worker PkgConfig::CMOCKA)
target_compile_definitions(fm_test_support PUBLIC FM_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fm_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_subdirectory(../simulator ${PROJECT_BINARY_DIR}/tests/simulator)
add_subdirectory(../contract ${PROJECT_BINARY_DIR}/tests/contract)
