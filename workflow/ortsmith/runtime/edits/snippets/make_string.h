// One stream and one loop serve every message, in place of a copy for each list of argument types.
struct Piece {
  const void* value;
  void (*write)(std::ostringstream&, const void*) noexcept;
};

template <typename T>
[[clang::minsize]] void WritePiece(std::ostringstream& stream, const void* value) noexcept {
  MakeStringImpl(stream, *static_cast<const T*>(value));
}

[[gnu::noinline, clang::minsize]] inline std::string JoinPieces(const Piece* pieces, size_t count) noexcept {
  std::ostringstream stream;
  for (size_t i = 0; i < count; ++i) pieces[i].write(stream, pieces[i].value);
  return stream.str();
}

template <typename... Args>
[[clang::minsize]] std::string Join(const Args&... args) noexcept {
  const Piece pieces[sizeof...(Args) + 1] = {{std::addressof(args), &WritePiece<Args>}...};
  return JoinPieces(pieces, sizeof...(Args));
}
