// GCC 13's headers leave it to libstdc++ to construct std::clog, and an older libstdc++ does not.
// In a C program nothing else would, and the first message logged would crash.
extern "C" void _ZNSt8ios_base4InitC1Ev(void*);  // std::ios_base::Init::Init()

[[gnu::constructor(101)]] static void ConstructStreams() {
  char init;
  _ZNSt8ios_base4InitC1Ev(&init);
}
