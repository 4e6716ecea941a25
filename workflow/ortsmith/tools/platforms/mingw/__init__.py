"""Windows from a Linux host: our clang and lld against MinGW-w64."""
