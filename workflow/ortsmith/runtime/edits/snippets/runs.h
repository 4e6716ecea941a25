// What the Tokenizer uses of RE2, for patterns that repeat one set of characters. models/ort/patterns.py makes the tables.
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace ortsmith::runs {

using StringPiece = std::string_view;

class RE2 {
 public:
  enum Anchor { UNANCHORED };
  struct Options {
    enum Encoding { EncodingUTF8 };
    void set_encoding(Encoding) {}
    void set_longest_match(bool) {}
  };

  RE2(const std::vector<std::string>& tables, size_t index) {
    const StringPiece table = index < tables.size() ? tables[index] : StringPiece();
    size_t at = 0;
    if (at < table.size()) least_ = Next(table, at);
    if (at < table.size()) most_ = Next(table, at);
    for (bool is_last = false; at < table.size(); is_last = !is_last) edges_.push_back(Next(table, at) + is_last);
    for (char32_t point = 0; point < kLow; ++point) low_[point] = Search(point);
  }

  bool ok() const { return least_ > 0; }
  const char* error() const { return "its table is missing or damaged"; }

  // The leftmost match, and the longest there.
  bool Match(StringPiece text, size_t at, size_t end, Anchor, StringPiece* match, int) const {
    text = {text.data(), end};
    size_t start = at, stop = at, count = 0;
    while (at < text.size()) {
      const char32_t point = Next(text, at);
      if (point < kLow ? low_[point] : point != kOverlong && Search(point)) {
        stop = at;
        if (++count == most_) break;
      } else if (count >= least_) {
        break;
      } else {
        start = stop = at;
        count = 0;
      }
    }
    *match = {text.data() + start, stop - start};
    return count >= least_;
  }

 private:
  // Those of one or two bytes, which are looked up at once.
  static constexpr char32_t kLow = 0x800;
  // The Tokenizer refuses other invalid UTF-8, but not ASCII in two bytes, which is in no set of RE2's.
  static constexpr char32_t kOverlong = ~char32_t{};

  static char32_t Next(StringPiece text, size_t& at) {
    const unsigned char lead = text[at++];
    if (lead < 0x80) return lead;
    int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    char32_t point = lead & (0x3F >> more);
    for (; more && at < text.size(); --more) point = point << 6 | (text[at++] & 0x3F);
    return lead < 0xC2 ? kOverlong : point;
  }

  bool Search(char32_t point) const { return (std::upper_bound(edges_.begin(), edges_.end(), point) - edges_.begin()) & 1; }

  size_t least_ = 0, most_ = 0;
  // Where each range starts, and where it has ended.
  std::vector<char32_t> edges_;
  bool low_[kLow];
};

}  // namespace ortsmith::runs
