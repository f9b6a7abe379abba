# Include this after rosidl_generate_interfaces(). A system ROS needs none of it.

# The ROS wheels on PyPI export include paths of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
foreach(target ${imported})
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "^/opt/python/")
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endforeach()

# CMake refuses to export numpy's headers from a virtual environment inside the source folder.
get_target_property(folders ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
if(folders)
  list(FILTER folders EXCLUDE REGEX "site-packages/numpy")
  set_target_properties(${PROJECT_NAME}__rosidl_generator_py
    PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
endif()
