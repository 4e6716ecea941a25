// Applies the library's packed relative relocations, which glibc's loader can do itself only from version 2.36.
//
// The linker files them under Android's tags, which glibc passes over. An indirect function's resolver runs while the
// loader is still relocating: before any constructor, and before these pages become read-only.
typedef __UINTPTR_TYPE__ Word;

#pragma GCC visibility push(hidden)
extern char __ehdr_start[];
extern const Word ortsmith_packed_start[], ortsmith_packed_end[];

static void Nothing(void) {}

// An even entry is an address. An odd one has a bit for each of the words that follow the last.
static void (*Relocate(void))(void) {
  const Word base = (Word)__ehdr_start;
  Word* next = 0;
  for (const Word* entry = ortsmith_packed_start; entry != ortsmith_packed_end; ++entry) {
    if (*entry % 2 == 0) {
      next = (Word*)(base + *entry);
      *next++ += base;
      continue;
    }
    Word* word = next;
    for (Word bits = *entry / 2; bits; bits /= 2, ++word) {
      if (bits % 2) *word += base;
    }
    next += 8 * sizeof(Word) - 1;
  }
  return Nothing;
}

// The only use of it, since each would run the resolver again.
void ortsmith_relocated(void) __attribute__((ifunc("Relocate")));
__attribute__((used, retain)) static void (*const trigger)(void) = ortsmith_relocated;
