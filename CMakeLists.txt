cmake_minimum_required(VERSION 3.18)
project(outbox-publisher VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the unit tests and the test tools" ON)
option(OUTBOX_WERROR "Treat warnings as errors" OFF)
set(OUTBOX_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE OUTBOX_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
if(OUTBOX_WERROR)
  add_compile_options(-Werror)
endif()
if(OUTBOX_SANITIZE)
  add_compile_options(-fsanitize=${OUTBOX_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OUTBOX_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  rdkafka>=2.0.2 libpq>=14 jansson libconfig glib-2.0>=2.68 libxxhash libcurl libmicrohttpd)

# embed(OUTPUT ROOT...): makes a C file of the SQL and the page under each root, named by their paths from there.
function(embed output)
  set(names "")
  set(paths "")
  foreach(root IN LISTS ARGN)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${root}
         ${root}/schema/*.sql ${root}/sql/*.sql ${root}/publisher/admin/page/*)
    list(APPEND names ${found})
    list(TRANSFORM found PREPEND ${root}/)
    list(APPEND paths ${found})
  endforeach()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DNAMES=${names}" "-DPATHS=${paths}" -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
endfunction()
embed(embedded_files.c ${PROJECT_SOURCE_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS publisher/*/*.c)
add_library(publisher STATIC ${sources} embedded_files.c)
target_include_directories(publisher PUBLIC publisher)
target_link_libraries(publisher PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_executable(outbox publisher/main.c)
target_link_libraries(outbox PRIVATE publisher)
install(TARGETS outbox)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
