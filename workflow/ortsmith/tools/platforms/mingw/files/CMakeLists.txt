# Takes the place of the Windows Implementation Library. include/wil/ has the little that is used of it.
add_library(WIL INTERFACE)
add_library(WIL::WIL ALIAS WIL)
