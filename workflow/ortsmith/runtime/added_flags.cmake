# Runs after project(), when the toolchain has set its flags. Setting such a variable any earlier would replace them.
foreach(name IN LISTS ORTSMITH_ADDED)
  string(APPEND ${name} " ${ORTSMITH_${name}}")
endforeach()
