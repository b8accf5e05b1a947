# Sets `result` to "--wrap=a,--wrap=b,...", for the functions that the given sources wrap. Reading the names from the
# sources keeps the link flags from missing one.
function(wh_wrap_flags result)
  set(names "")
  foreach(source IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(READ ${source} text)
    string(REGEX MATCHALL "\nWH_WRAP_[A-Z]+\\([A-Za-z0-9_]+" uses "${text}")
    list(TRANSFORM uses REPLACE ".*\\(" "--wrap=")
    list(APPEND names ${uses})
  endforeach()
  list(JOIN names "," flags)
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
