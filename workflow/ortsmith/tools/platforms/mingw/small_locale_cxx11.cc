// The facets of small_locale.cc that are other classes under today's string ABI.
#include <locale>

using std::locale;

template class std::numpunct<char>;
template class std::numpunct<wchar_t>;

void InstallCxx11Facets(locale::_Impl* classic) {
  classic->_M_init_facet_unchecked(new std::numpunct<char>);
  classic->_M_init_facet_unchecked(new std::numpunct<wchar_t>);
}

// With no facet listed as another's twin, none is ever wrapped for the other string ABI.
const locale::id* const locale::_S_twinned_facets[] = {nullptr, nullptr};
const locale::facet* locale::facet::_M_sso_shim(const id*) const { __builtin_trap(); }
const locale::facet* locale::facet::_M_cow_shim(const id*) const { __builtin_trap(); }
