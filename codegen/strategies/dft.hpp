// What the strategies for Fourier transforms share.
#pragma once

#include "compiler/ir/value.hpp"

namespace autogpu {

// The attributes of a `dft` or a `block_dft`. Each *line* along its axis is one transform.
struct Dft {
  explicit Dft(const Value& root)
      : x(root.operand(0)),
        axis(root.integer("axes")),
        size(root.sizes("size")[0]),
        count(root.sizes("count")[0]),
        inverse(root.integer("sign") > 0),
        from_real(!is_complex(x.element())),
        to_real(!is_complex(root.element())),
        point(complex_type(root.element())),
        batch(root.shape()) {
    batch.erase(batch.begin() + axis);
  }

  [[nodiscard]] Size lines() const { return product(batch); }

  // The index of one element of a line, from the line's index into the batch.
  [[nodiscard]] Shape index(Shape line, const Size& place) const {
    line.insert(line.begin() + axis, place);
    return line;
  }

  Value x;
  int axis;
  Size size;
  Size count;
  bool inverse;
  bool from_real;
  bool to_real;
  ElementType point;
  Shape batch;
};

}  // namespace autogpu
