find_library(WARPHEAP_JANSSON jansson)
find_library(WARPHEAP_PROTOBUF protobuf-c)
find_program(WARPHEAP_PROTOC protoc-c)
find_library(WARPHEAP_ZLIB z)
if(NOT WARPHEAP_JANSSON OR NOT WARPHEAP_PROTOBUF OR NOT WARPHEAP_PROTOC OR NOT WARPHEAP_ZLIB)
  message(STATUS "warpheap: skipping the warpheap command: Jansson, protobuf-c or zlib was not found "
    "(Debian: libjansson-dev libprotobuf-c-dev protobuf-c-compiler zlib1g-dev)")
  return()
endif()

set(cli ${WH_SOURCE_DIR}/host/cli)
set(generated ${PROJECT_BINARY_DIR}/pprof)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h DEPENDS ${cli}/export/pprof.proto VERBATIM
  COMMAND ${WARPHEAP_PROTOC} --proto_path=${cli}/export --c_out=${generated} pprof.proto)
add_library(warpheap_pprof OBJECT ${generated}/pprof.pb-c.c)
target_include_directories(warpheap_pprof SYSTEM PUBLIC ${generated})

add_executable(warpheap_command
  ${cli}/child.c ${cli}/job.c ${cli}/job_json.c ${cli}/main.c ${cli}/profile_json.c ${cli}/running.c ${cli}/summary.c
  ${cli}/tables.c ${cli}/tools.c ${cli}/export/html.c ${cli}/export/lcov.c ${cli}/export/perfetto.c ${cli}/export/pprof.c)
wh_own_target(warpheap_command)
target_compile_definitions(warpheap_command PRIVATE WH_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpheap_command PRIVATE warpheap_findings warpheap_pprof ${WARPHEAP_JANSSON} ${WARPHEAP_PROTOBUF} ${WARPHEAP_ZLIB})
set_target_properties(warpheap_command PROPERTIES OUTPUT_NAME warpheap EXPORT_NAME command)
add_executable(warpheap::command ALIAS warpheap_command)
install(TARGETS warpheap_command EXPORT warpheap)
install(FILES ${cli}/warpheap.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${cli}/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME warpheap)
install(FILES ${cli}/completion.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _warpheap)
