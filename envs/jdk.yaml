# Compiles the Java classes of the Android archive.
dependencies:
  - openjdk=17
