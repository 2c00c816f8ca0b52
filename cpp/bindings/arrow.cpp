// Text from any library that offers Arrow's C stream interface.
#include "leastwise/arrow.hpp"

#include "convert.hpp"

namespace leastwise::bindings {
namespace {

using arrow::Chunk;

// These two have the layouts of `ArrowSchema` and `ArrowArrayStream`.
struct Field {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  Field** children;
  Field* dictionary;
  void (*release)(Field*);
  void* private_data;
};

struct Stream {
  int (*get_schema)(Stream*, Field*);
  int (*get_next)(Stream*, Chunk*);
  const char* (*get_last_error)(Stream*);
  void (*release)(Stream*);
  void* private_data;
};

/// What a library exported, which it keeps in place until this is destroyed.
struct Exported {
  Field field{};
  std::vector<Chunk> chunks;
  Index length = 0;

  Exported() = default;
  Exported(const Exported&) = delete;
  ~Exported() {
    for (Chunk& chunk : chunks) chunk.release(&chunk);
    if (field.release) field.release(&field);
  }

  void take(py::handle column) {
    const py::capsule capsule = column.attr("__arrow_c_stream__")();
    auto* const stream = capsule.get_pointer<Stream>();
    const auto check = [&](int status) {
      if (status == 0) return;
      const char* reason = stream->get_last_error(stream);
      throw py::value_error(reason ? reason : "The table's library could not export a column.");
    };
    check(stream->get_schema(stream, &field));
    for (Chunk chunk; check(stream->get_next(stream, &chunk)), chunk.release;) {
      chunks.push_back(chunk);
      length += chunk.length;
    }
  }
};

arrow::Text layout_of(std::string_view format) {
  if (format == "u") return arrow::Text::offsets32;
  if (format == "U") return arrow::Text::offsets64;
  if (format == "vu") return arrow::Text::views;
  throw py::type_error("The core expected a column of text.");
}

struct CodedText {
  py::array_t<std::int32_t> codes;
  py::tuple levels;
};

CodedText code_text(py::handle column) {
  Exported data;
  data.take(column);
  const arrow::Text layout = layout_of(data.field.format);
  py::array_t<std::int32_t> codes(data.length);
  std::int32_t* out = codes.mutable_data();
  const auto found = without_gil([&] { return arrow::code_text(data.chunks, layout, out); });
  py::tuple levels(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) levels[i] = py::str(found[i]);
  return {codes, levels};
}

void register_arrow(py::module_& module) {
  py::class_<CodedText>(module, "CodedText", py::module_local())
      .def_readonly("codes", &CodedText::codes)
      .def_readonly("levels", &CodedText::levels);
  module.def("code_text", code_text);
}

const Registration arrow_columns(register_arrow);

}  // namespace
}  // namespace leastwise::bindings
