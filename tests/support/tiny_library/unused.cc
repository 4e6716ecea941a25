// Nothing refers to this source. If it were linked all the same, the library would abort on loading.
#include <cstdlib>

[[gnu::constructor]] static void refuse() { abort(); }
