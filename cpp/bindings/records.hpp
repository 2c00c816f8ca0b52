// The core's structs as immutable Python classes with named fields.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "arrays.hpp"

namespace leastwise::bindings {

/// The position of `name` among `names`, which follow the order of the enumeration.
template <class Enum, std::size_t count>
Enum choice_of(std::string_view name, const std::array<std::string_view, count>& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw py::value_error("The core has no option " + std::string(name));
  return static_cast<Enum>(found - names.begin());
}

/// A field's value, which `owner` keeps alive.
template <class V>
py::object field_to_python(const V& value, py::handle owner) {
  if constexpr (std::is_same_v<V, Matrix<double>>)
    return view_of(value, owner);
  else if constexpr (requires { to_python(value); } && !std::is_arithmetic_v<V>)
    return to_python(value);
  else
    return py::cast(value, py::return_value_policy::reference_internal, owner);
}

template <class V>
void field_from_python(V& value, py::handle given) {
  if constexpr (std::is_same_v<V, Matrix<double>>)
    value = matrix_of(given);
  else if constexpr (std::is_same_v<V, std::vector<double>> ||
                     std::is_same_v<V, std::vector<Index>>)
    value = vector_of<typename V::value_type>(given);
  else
    value = given.cast<V>();
}

/// Binds `T` with a constructor and a `replace` that take its fields by keyword. It pickles, under
/// a name that every vector tier knows. A field may be a number, a vector, a matrix or a record.
template <class T, class... Bases>
class Record : public py::class_<T, Bases...> {
 public:
  using Getter = std::function<py::object(const T&, py::handle owner)>;
  using Setter = std::function<void(T&, py::handle)>;

  /// `check` refuses fields that do not belong together.
  Record(py::module_& module, const char* name, void (*check)(const T&) = nullptr)
      : py::class_<T, Bases...>(module, name, py::module_local()) {
    this->attr("__module__") = "leastwise._core";
    if constexpr (sizeof...(Bases) == 0) {
      this->attr("field_names") = py::tuple();
      const auto changed = [check](T value, const py::kwargs& fields) {
        for (const auto& [key, given] : fields) {
          const auto name = py::cast<std::string>(key);
          const auto setter = setters().find(name);
          if (setter == setters().end()) throw py::type_error("There is no field " + name);
          setter->second(value, given);
        }
        if (check) check(value);
        return value;
      };
      this->def(py::init([changed](const py::kwargs& fields) { return changed(T{}, fields); }));
      this->def("replace", changed);
      this->def("__reduce__", [](py::handle self) { return reduced(py::type::of<T>(), self); });
    }
  }

  Record& field(const char* name, Getter get, Setter set) {
    this->attr("field_names") = py::tuple(this->attr("field_names")) + py::make_tuple(name);
    return derived(name, std::move(get), std::move(set));
  }

  /// Another view of some fields, which is read and given like one, but is not saved.
  Record& derived(const char* name, Getter get, Setter set) {
    setters()[name] = std::move(set);
    this->def_property_readonly(
        name, [get](py::handle self) { return get(self.cast<const T&>(), self); });
    return *this;
  }

  template <class V, class Owner>
  Record& field(const char* name, V Owner::* member) {
    return field(
        name, [=](const T& self, py::handle owner) { return field_to_python(self.*member, owner); },
        [=](T& self, py::handle given) { field_from_python(self.*member, given); });
  }

  /// An enumeration, which Python sees as one of `names`.
  template <class Enum, std::size_t count>
  Record& field(const char* name, Enum T::* member, std::array<std::string_view, count> names) {
    return field(
        name, [=](const T& self, py::handle) { return py::str(names[std::size_t(self.*member)]); },
        [=](T& self, py::handle given) {
          self.*member = choice_of<Enum>(given.cast<std::string>(), names);
        });
  }

 private:
  static std::map<std::string, Setter>& setters() {
    static std::map<std::string, Setter> by_name;
    return by_name;
  }

  static py::tuple reduced(py::handle type, py::handle self) {
    py::dict fields;
    for (const py::handle name : type.attr("field_names")) fields[name] = self.attr(name);
    const py::object partial = py::module_::import("functools").attr("partial");
    return py::make_tuple(partial(type, **fields), py::tuple());
  }
};

}  // namespace leastwise::bindings
