// The part of ElementWriter that works at indices which are data.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "codegen/elements.hpp"
#include "codegen/text/spelling.hpp"
#include "compiler/operators/indexing.hpp"

namespace autogpu {
namespace {

std::string place_of(const std::vector<std::string>& indices) {
  return fmt::format("Place<{}>{{{{{}}}}}", indices.size(), fmt::join(indices, ", "));
}

Size index_in(const std::string& place, std::size_t axis) {
  return index_variable(fmt::format("{}.along[{}]", place, axis));
}

}  // namespace

std::string ElementWriter::locate(const Value& indexing, const Shape& index, const Shape& shape,
                                  Shape& place) {
  kernel_.include("sampling.cuh");
  std::vector<int> axes;
  std::vector<std::string> indices;
  std::vector<std::string> extents;
  for (int i = 0; i < indices_of(indexing).size(); ++i) {
    if (interpolates(indexing, i)) {
      continue;
    }
    const Value& operand = indices_of(indexing)[i];
    const std::string own = element(operand, broadcast_index(index, shape, operand.shape()));
    axes.push_back(indexing.integers("axes")[i]);
    indices.push_back(fmt::format("nearest_index({})", own));
    extents.push_back(text(indexing.operand(0).shape()[axes.back()]));
  }
  if (axes.empty()) {
    return "";
  }
  const std::string spot = fmt::format("{}spot{}", prefix_, statements_.size());
  statements_.push_back(fmt::format("const auto {} = locate<Border::{}>({}, {});", spot,
                                    indexing.is("sample") ? indexing.word("border") : "zero",
                                    place_of(indices), place_of(extents)));
  for (int i = 0; i < axes.size(); ++i) {
    place[axes[i]] = index_in(spot, i);
  }
  return spot + ".inside";
}

// Declares a function that gives an element of x, in the item that the batch and the whole indices
// select. It takes a Place among the other axes, if there are any.
std::string ElementWriter::loader(const Value& sample, const Shape& index,
                                  const std::string& fill) {
  Shape source = broadcast_index(index, sample.shape(), batch_of(sample));
  for (Size& coordinate : source) {
    coordinate = named(coordinate);
    text(coordinate);  // declares it in this scope
  }
  const std::string inside = locate(sample, index, sample.shape(), source);
  std::string name = fmt::format("{}load{}", prefix_, statements_.size());
  int rank = 0;
  for (int i = 0; i < indices_of(sample).size(); ++i) {
    if (interpolates(sample, i)) {
      source[sample.integers("axes")[i]] = index_in(name + "_at", rank++);
    }
  }
  ElementWriter inner(kernel_, name + "_");
  const std::string element = inner.element(sample.operand(0), source);

  const std::string parameter =
      rank == 0 ? "" : fmt::format("[[maybe_unused]] Place<{}> {}_at", rank, name);
  statements_.push_back(fmt::format("const auto {} = [&]({}) -> {} {{", name, parameter,
                                    device_type(sample.element())));
  if (!inside.empty()) {
    statements_.push_back(fmt::format("  if (!{}) return {};", inside, fill));
  }
  for (const std::string& statement : inner.statements()) {
    statements_.push_back("  " + statement);
  }
  statements_.push_back(fmt::format("  return {};", element));
  statements_.emplace_back("};");
  return name;
}

std::string ElementWriter::through_sample(const Value& sample, const Shape& index) {
  std::vector<std::string> coordinates;
  std::vector<std::string> extents;
  std::string precision;
  for (int i = 0; i < indices_of(sample).size(); ++i) {
    if (interpolates(sample, i)) {
      const Value& own = indices_of(sample)[i];
      coordinates.push_back(element(own, broadcast_index(index, sample.shape(), own.shape())));
      extents.push_back(text(sample.operand(0).shape()[sample.integers("axes")[i]]));
      precision = device_type(own.element());
    }
  }
  const std::string fill = element(sample.operand(1), {});
  const std::string load = loader(sample, index, fill);
  if (coordinates.empty()) {
    return load + "()";
  }
  return fmt::format("interpolate<Border::{}, {}, {}, {}>({{{}}}, {}, {}, {})",
                     sample.word("border"), sample.integer("order") + 1,
                     device_type(sample.element()), precision, fmt::join(coordinates, ", "),
                     place_of(extents), fill, load);
}

}  // namespace autogpu
