// The "C" locale with only the facets that streams of text and numbers use. libstdc++'s constructs those for money,
// dates, messages and collation too, in two character types and two string ABIs, and a linker can drop none of them.
// Compile it with -fno-access-control.
#define _GLIBCXX_USE_CXX11_ABI 0  // as the library's own streams are compiled
#include <locale>

using std::locale;

// The library's copies share a section of data with the jump tables of every other facet, and would keep those.
template class std::numpunct<char>;
template class std::numpunct<wchar_t>;
template class std::num_put<char>;
template class std::num_put<wchar_t>;
template class std::num_get<char>;

void InstallCxx11Facets(locale::_Impl* classic);

// Nothing here is ever destroyed, since static destructors may still log.
locale::_Impl::_Impl(size_t references) throw() : _M_refcount(references) {
  _M_facets_size = 64;  // more than the library has, since it looks up its own without checking the bounds
  _M_facets = new const facet*[_M_facets_size]();
  _M_caches = new const facet*[_M_facets_size]();
  _M_names = new char*[_S_categories_size]{const_cast<char*>(facet::_S_get_c_name())};
  auto install = [this](auto*... facets) { (this->_M_init_facet_unchecked(facets), ...); };
  install(new std::ctype<char>, new codecvt<char, char, mbstate_t>, new numpunct<char>, new num_put<char>,
          new num_get<char>);
  install(new std::ctype<wchar_t>, new codecvt<wchar_t, char, mbstate_t>, new numpunct<wchar_t>, new num_put<wchar_t>);
  InstallCxx11Facets(this);
}

const locale& locale::classic() {
  static const locale* const only = new locale(_S_global = _S_classic = new _Impl(2));
  return *only;
}

// References to the classic one are not counted.
locale::locale() throw() : _M_impl(classic()._M_impl) {}
