// Pairs from the definition: a table of their measures, or a contest among them.
#include "codegen/strategies/pairs.hpp"

#include <fmt/format.h>

#include <utility>

#include "codegen/elements.hpp"
#include "codegen/epilogue.hpp"
#include "codegen/strategies/factors.hpp"
#include "codegen/strategies/shortlists.hpp"
#include "codegen/strategies/strategies.hpp"
#include "codegen/text/spelling.hpp"
#include "compiler/operators/pairs.hpp"

namespace autogpu {
namespace {

// The index of a coordinate in the queries or the points. `index` is into the result.
Shape index_into(const Value& rows, const Value& pairs, Shape index, const Size& row) {
  index.end()[-2] = row;
  index.back() = index_variable("k");
  return index_in_factor(rows, {pairs.shape().begin(), pairs.shape().end() - 2}, index);
}

class PairTable final : public Group {
 public:
  explicit PairTable(const Value& root) : root_(root), measure_(root) {}

  [[nodiscard]] std::vector<Use> uses() const override {
    std::vector<Use> uses = measure_.uses();
    if (root_.operands().size() > 2) uses.push_back({root_.operand(2), Access::stored});
    return uses;
  }
  [[nodiscard]] bool takes_epilogue() const override { return true; }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    // In few dimensions many pairs lie close together.
    const double redone = std::min(1.0, 0.02 + 8 / count_of(depth_of(root_), sizes));
    const double count = count_of(product(root_.shape()), sizes);
    Work work = measure_.work(mends() ? redone * count : count, sizes);
    work.bytes += stored_bytes(root_, sizes) * (mends() ? 2 : 1);
    work.blocks = count / threads;
    return work;
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    const Size count = product(root_.shape());
    // A warp measures only a few pairs at once, and given ones may be too few to wait in turn.
    const int served = pairs_of(root_)->pairing == Pairing::given ? 32 / measure_.lanes() : 32;
    Fields fields = measure_.fields(kernel);
    fields.insert(fields.end(),
                  {{"count", kernel.wide("count", count)},
                   {"served", served},
                   {"guesses", mends() ? kernel.reads(root_.operand(2), "guesses") : ""},
                   {"stores", store_statements(kernel, "element", index_variable("at"))}});
    kernel.launch("pair_table", std::move(fields),
                  {ceil_div(count, threads / 32 * served), threads});
  }

 private:
  static constexpr int threads = 256;

  [[nodiscard]] bool mends() const { return root_.is("mend_distances"); }

  Value root_;
  PairMeasure measure_;
};

class PairSearch final : public Group {
 public:
  PairSearch(const Value& root, const Target& target)
      : root_(root),
        measure_(root),
        lists_(root, root.rank() - 1, point_count(root), root.operand(0).element()) {
    lists_.cut(32, greater(256, 16 * lists_.wanted()), target);
  }

  [[nodiscard]] std::vector<Use> uses() const override { return measure_.uses(); }
  [[nodiscard]] bool takes_epilogue() const override { return true; }

  [[nodiscard]] Work work(const Bindings& sizes) const override {
    const Size offered = 32 * ceil_div(point_count(root_), 32) + 32;
    Work work = measure_.work(count_of(lists_.lines(), sizes) * count_of(offered, sizes), sizes);
    work.blocks = count_of(lists_.blocks(), sizes);
    work.launches = lists_.launches(sizes);
    return work;
  }

  void lower(Lowering& lowering) const override {
    KernelBuilder kernel(lowering);
    lists_.launch(kernel, "pair_search", measure_.fields(kernel));
  }

 private:
  Value root_;
  PairMeasure measure_;
  Shortlists lists_;
};

}  // namespace

PairMeasure::PairMeasure(Value pairs) : pairs_(std::move(pairs)) {}

std::vector<Use> PairMeasure::uses() const {
  return {{pairs_.operand(0), Access::repeated}, {pairs_.operand(1), Access::repeated}};
}

int PairMeasure::lanes() const {
  const std::int64_t depth = depth_of(pairs_).constant().value_or(128);
  return depth < 32 ? 1 : depth < 512 ? 8 : 32;
}

// A term costs two loads, whose lanes lie in several lines of the cache.
Work PairMeasure::work(double pairs, const Bindings& sizes) const {
  return {stored_bytes(pairs_.operand(0), sizes) + stored_bytes(pairs_.operand(1), sizes),
          pairs * (16 * count_of(depth_of(pairs_), sizes) + 40 * lanes()), 1, 6};
}

Fields PairMeasure::fields(KernelBuilder& kernel) const {
  kernel.include("pairs.cuh");
  const Pairs pairs = pairs_of(pairs_).value();
  Fields fields{{"is_distance", pairs.measure == Measure::distance},
                {"lanes", lanes()},
                {"depth", kernel.wide("depth", depth_of(pairs_))}};
  Size point = index_variable("pair");
  if (pairs.pairing == Pairing::best) {
    const operators::Preference preference = preference_of(pairs_);
    fields.insert(fields.end(),
                  {{"greatest", preference.greatest}, {"nan_first", preference.nan_first}});
  } else {
    fields.push_back({"width", kernel.wide("width", pairs_.shape().back())});
    if (pairs.pairing == Pairing::given) {
      fields.push_back({"indices", kernel.reads(pairs_.operand(2), "indices")});
    }
    point = index_variable("point");
  }

  ElementWriter writer(kernel, "");
  Shape lines = pairs_.shape();
  lines.back() = 1;
  const Shape index = writer.unflatten(index_variable("line"), lines);
  const auto coordinate = [&](int operand, const Size& row) {
    const Value& rows = pairs_.operand(operand);
    return writer.element(rows, index_into(rows, pairs_, index, row));
  };
  fields.push_back({"query", coordinate(0, index[pairs_.rank() - 2])});
  fields.push_back({"point", coordinate(1, point)});
  fields.insert(fields.end(), {{"Number", device_type(pairs_.operand(0).element())},
                               {"is_search", pairs.pairing == Pairing::best},
                               {"has_indices", pairs.pairing == Pairing::given},
                               {"coordinate_statements", writer.statements()}});
  return fields;
}

Offer offer_pair_table(const Request& request) { return std::make_unique<PairTable>(request.root); }

Offer offer_pair_search(const Request& request) {
  return std::make_unique<PairSearch>(request.root, request.target);
}

}  // namespace autogpu
