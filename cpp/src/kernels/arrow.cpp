#include "leastwise/arrow.hpp"

#include "kernels/hashing.hpp"
#include "runtime/parallel.hpp"

namespace leastwise::arrow {
namespace {

/// Some rows of one chunk, and where they start in the whole column.
struct Piece {
  const Chunk* chunk;
  Index first, last, start;
};

/// Cuts the chunks into tasks of about equal size, so that many tiny chunks make few tasks.
std::vector<std::vector<Piece>> split(std::span<const Chunk> chunks) {
  constexpr Index task_rows = 1 << 15;
  std::vector<std::vector<Piece>> tasks(1);
  Index start = 0;
  for (const Chunk& chunk : chunks)
    for (Index first = 0; first < chunk.length;) {
      if (start > 0 && start % task_rows == 0) tasks.emplace_back();
      const Index count = std::min(chunk.length - first, task_rows - start % task_rows);
      tasks.back().push_back({&chunk, first, first + count, start});
      first += count;
      start += count;
    }
  return tasks;
}

/// Numbers strings in order of first appearance.
class Dictionary {
 public:
  std::vector<std::string_view> levels;

  /// `readable` bytes from the start of `text` may be read.
  std::int32_t code(std::string_view text, Index readable) {
    const Key key = key_of(text, readable);
    const std::uint64_t hash = mix(key.low ^ mix(key.high));
    auto& slot = slots_.find(hash, [&](std::int32_t code) {
      return keys_[code] == key && (text.size() < sizeof key || levels[code] == text);
    });
    return slot.code >= 0 ? slot.code : add(slot, hash, key, text);
  }

  std::int32_t code(std::string_view text) { return code(text, std::ssize(text)); }

  /// Sorts the levels, and returns the new code for each old one. UTF-8 sorts by code point.
  std::vector<std::int32_t> sort() {
    // The first bytes travel with each level, so that few comparisons reach into the column.
    struct Entry {
      std::uint64_t start;
      std::string_view text;
      std::int32_t code;
    };
    std::vector<Entry> entries;
    entries.reserve(levels.size());
    for (const std::string_view text : levels) {
      std::uint64_t start = 0;
      for (std::size_t i = 0; i < 8; ++i)
        start = start << 8 | (i < text.size() ? static_cast<std::uint8_t>(text[i]) : 0);
      entries.push_back({start, text, static_cast<std::int32_t>(entries.size())});
    }
    std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
      return a.start != b.start ? a.start < b.start : a.text < b.text;
    });
    std::vector<std::int32_t> ranks(levels.size());
    for (std::int32_t rank = 0; const Entry& entry : entries) {
      levels[rank] = entry.text;
      ranks[entry.code] = rank++;
    }
    return ranks;
  }

 private:
  /// A short string's bytes and length, or a long one's hash.
  struct Key {
    std::uint64_t low, high;
    bool operator==(const Key&) const = default;
  };

  static Key key_of(std::string_view text, Index readable) {
    const Index size = std::ssize(text);
    if (size >= 16) {
      const auto end = word_at<std::uint64_t>(text.data() + size - 8);
      return {hash_bytes(text.data(), size & ~Index{7}), end};
    }
    // Masking a whole load, unlike copying `size` bytes, takes no branch on the length.
    static constexpr char masks[32] =
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    static constexpr char last_byte[8] = {0, 0, 0, 0, 0, 0, 0, 1};
    char padded[16] = {};
    const char* bytes = text.data();
    if (readable < 16) {
      std::copy_n(bytes, size, padded);
      bytes = padded;
    }
    const auto word = word_at<std::uint64_t>;
    return {word(bytes) & word(masks + 16 - size),
            (word(bytes + 8) & word(masks + 24 - size)) | size * word(last_byte)};
  }

  std::int32_t add(Slots::Slot& slot, std::uint64_t hash, Key key, std::string_view text) {
    const std::int32_t code = next_code(levels.size());
    slot = {hash, code};
    keys_.push_back(key);
    levels.push_back(text);
    slots_.make_room(levels.size());
    return code;
  }

  Slots slots_;
  std::vector<Key> keys_;
};

template <class Offset>
void code_offsets(const Piece& piece, Dictionary& dictionary, std::int32_t* codes) {
  const Chunk chunk = *piece.chunk;
  const Offset* offsets = chunk.values<Offset>();
  const char* bytes = static_cast<const char*>(chunk.buffers[2]);
  const Index end = offsets[chunk.length];
  for (Index i = piece.first; i < piece.last; ++i)
    *codes++ = chunk.is_null(i) ? -1
                                : dictionary.code({bytes + offsets[i], bytes + offsets[i + 1]},
                                                  end - offsets[i]);
}

void code_views(const Piece& piece, Dictionary& dictionary, std::int32_t* codes) {
  struct View {
    std::int32_t size, prefix, buffer, offset;
  };
  const Chunk chunk = *piece.chunk;
  const View* views = chunk.values<View>();
  const auto* buffer_sizes = static_cast<const std::int64_t*>(chunk.buffers[chunk.n_buffers - 1]);
  for (Index i = piece.first; i < piece.last; ++i, ++codes) {
    *codes = -1;
    if (chunk.is_null(i)) continue;
    const View& view = views[i];
    // Up to twelve bytes lie in the view itself.
    const char* bytes = reinterpret_cast<const char*>(&view.prefix);
    Index readable = (chunk.length - i) * Index{sizeof view} - 4;
    if (view.size > 12) {
      bytes = static_cast<const char*>(chunk.buffers[2 + view.buffer]) + view.offset;
      readable = buffer_sizes[view.buffer] - view.offset;
    }
    *codes = dictionary.code({bytes, bytes + view.size}, readable);
  }
}

void code_piece(const Piece& piece, Text layout, Dictionary& dictionary, std::int32_t* codes) {
  if (piece.first == piece.last) return;
  if (layout == Text::views) return code_views(piece, dictionary, codes);
  if (layout == Text::offsets32) return code_offsets<std::int32_t>(piece, dictionary, codes);
  code_offsets<std::int64_t>(piece, dictionary, codes);
}

void renumber(std::span<std::int32_t> codes, const std::vector<std::int32_t>& new_codes) {
  for (std::int32_t& code : codes) code = code < 0 ? -1 : new_codes[code];
}

}  // namespace

std::vector<std::string_view> code_text(std::span<const Chunk> chunks, Text layout,
                                        std::int32_t* codes) {
  const auto tasks = split(chunks);
  std::vector<std::vector<std::int32_t>> new_codes(tasks.size());
  Dictionary all;
  Index merged = 0;
  parallel_reduce(
      std::ssize(tasks),
      [&](Index t) {
        Dictionary own;
        for (const Piece& piece : tasks[t]) code_piece(piece, layout, own, codes + piece.start);
        return std::move(own.levels);
      },
      [&](const std::vector<std::string_view>& levels) {
        for (const auto level : levels) new_codes[merged].push_back(all.code(level));
        ++merged;
      });
  const auto ranks = all.sort();
  parallel_for(std::ssize(tasks), [&](Index t) {
    renumber(new_codes[t], ranks);
    for (const Piece& piece : tasks[t])
      renumber({codes + piece.start, codes + piece.start + piece.last - piece.first}, new_codes[t]);
  });
  return std::move(all.levels);
}

}  // namespace leastwise::arrow
