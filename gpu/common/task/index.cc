#include "gpu/common/task/index.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"

namespace ingot {

struct Index::Atom {
  enum class Kind { kVariable, kLane, kPerLane, kDigit, kMin };

  Kind kind = Kind::kVariable;
  Size min;
  Size max;
  bool depends_on_lane = false;
  std::string key;  // Equal atoms have equal keys. A variable's is its name.

  // A digit is `a / divisor % modulus`, where `a` is never negative and a modulus of 0 is none.
  Index a;
  Index b;
  Size divisor = 1;
  Size modulus;

  std::string Text(absl::FunctionRef<std::string(const Size&)> number) const {
    if (kind == Kind::kMin) return absl::StrCat("min(", a.Text(number), ", ", b.Text(number), ")");
    if (kind != Kind::kDigit) return key;
    const auto by = [&](const Size& size) {
      const std::string reciprocal = number(Size::Reciprocal(size));
      return absl::StrCat(reciprocal, ", ", number(Size::Shift(size)));
    };
    std::string text = a.Text(number);
    if (!divisor.is_fixed()) {
      text = absl::StrCat("QuotientBy(", text, ", ", by(divisor), ")");
    } else if (divisor != 1) {
      text = absl::StrCat("QUOTIENT(", text, ", ", divisor.value(), ")");
    }
    if (!modulus.is_fixed()) {
      const std::string size = number(modulus);
      text = absl::StrCat("ModuloBy(", text, ", ", size, ", ", by(modulus), ")");
    } else if (modulus != 0) {
      text = absl::StrCat("MODULO(", text, ", ", modulus.value(), ")");
    }
    return text;
  }
};

// whole * divisor + rest, where `rest` is never negative, and mostly starts below the divisor.
struct Index::Parts {
  Index whole;
  Index rest;
};

Index Index::Of(Atom atom) {
  if (atom.min == atom.max) return atom.min;
  atom.key = atom.Text(
      [](const Size& size) { return size.is_fixed() ? size.Key() : "{" + size.Key() + "}"; });
  Index index;
  index.terms_.push_back({.atom = std::make_shared<const Atom>(std::move(atom)), .factor = 1});
  return index;
}

Index Index::Variable(const std::string& name, const Size& count) {
  return Of({.max = count - 1, .key = name});
}

Index Index::Lane(int count) {
  return Of({.kind = Atom::Kind::kLane, .max = count - 1, .depends_on_lane = true, .key = "lane"});
}

Index Index::PerLane(const std::string& vector_name, const Size& count) {
  return Of({.kind = Atom::Kind::kPerLane,
             .max = count - 1,
             .depends_on_lane = true,
             .key = vector_name});
}

Index Index::Min(const Index& a, const Index& b) {
  const Index difference = a - b;
  if (difference.max() <= 0) return a;
  if (difference.min() >= 0) return b;
  return Of({.kind = Atom::Kind::kMin,
             .min = Size::Min(a.lower(), b.lower()),
             .max = Size::Min(a.upper(), b.upper()),
             .depends_on_lane = a.depends_on_lane() || b.depends_on_lane(),
             .a = a,
             .b = b});
}

Index Index::Digit(const Index& of, const Size& divisor, const Size& wanted_modulus) {
  const Size modulus =
      wanted_modulus != 0 && of.IsBelow(divisor * wanted_modulus) ? 0 : wanted_modulus;
  if (divisor == 1 && modulus == 0) return of;
  const std::optional<Size> count = (of.upper() + 1).ExactlyOver(divisor);
  const Size last = count ? *count - 1 : of.upper() / divisor;
  return Of({.kind = Atom::Kind::kDigit,
             .min = modulus == 0 && divisor.is_fixed() ? of.lower() / divisor : 0,
             .max = modulus == 0 ? last : modulus - 1,
             .depends_on_lane = of.depends_on_lane(),
             .a = of,
             .divisor = divisor,
             .modulus = modulus});
}

Index operator+(const Index& a, const Index& b) {
  Index sum = a;
  sum.constant_ += b.constant_;
  for (const Index::Term& term : b.terms_) {
    auto place = sum.terms_.begin();
    while (place != sum.terms_.end() && place->atom->key < term.atom->key) ++place;
    if (place == sum.terms_.end() || place->atom->key != term.atom->key) {
      sum.terms_.insert(place, term);
    } else if ((place->factor += term.factor) == 0) {
      sum.terms_.erase(place);
    }
  }
  return sum.WithDigitsJoined();
}

// x / 5 * 5 + x % 5 is x. This is why flattening what was unflattened costs nothing.
Index Index::WithDigitsJoined() const {
  for (const Term& low : terms_) {
    const Atom& digit = *low.atom;
    if (digit.kind != Atom::Kind::kDigit || digit.modulus == 0) continue;
    for (const Term& high : terms_) {
      const Atom& next = *high.atom;
      if (next.kind != Atom::Kind::kDigit || next.divisor != digit.divisor * digit.modulus ||
          high.factor != low.factor * digit.modulus || !(next.a == digit.a)) {
        continue;
      }
      Index others = constant_;
      for (const Term& term : terms_) {
        if (&term != &low && &term != &high) others.terms_.push_back(term);
      }
      return others + Digit(digit.a, digit.divisor, digit.modulus * next.modulus) * low.factor;
    }
  }
  return *this;
}

Index Index::operator*(const Size& factor) const {
  if (factor == 0) return 0;
  Index product = *this;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.factor *= factor;
  return product;
}

Index::Parts Index::Split(const Size& divisor) const {
  Parts parts = {.rest = constant_};
  for (const Term& term : terms_) {
    if (const std::optional<Size> factor = term.factor.ExactlyOver(divisor)) {
      parts.whole.terms_.push_back({.atom = term.atom, .factor = *factor});
    } else {
      parts.rest.terms_.push_back(term);
    }
  }
  const Size least = parts.rest.lower();
  // An inexact quotient by a size that varies simplifies nothing, and loosens every bound.
  if (!divisor.is_fixed() && least.min() >= 0 && !least.ExactlyOver(divisor)) return parts;
  parts.whole.constant_ = least / divisor;
  parts.rest.constant_ -= parts.whole.constant_ * divisor;
  return parts;
}

// A factor of `divisor` such that this is a multiple of it plus less than it, or 1. The small part
// then cannot affect the quotient: (4 * x + lane) / 64 is x / 16.
Size Index::CommonStep(const Size& divisor) const {
  Size best = 1;
  for (const Term& term : terms_) {
    const bool divides =
        !term.factor.is_fixed() && term.factor.min() >= 0 && divisor.ExactlyOver(term.factor);
    const Size step =
        divides ? term.factor : std::gcd(term.factor.KnownFactor(), divisor.KnownFactor());
    if (step.max() > best.max() && Split(step).rest.IsBelow(step)) best = step;
  }
  return best;
}

Index Index::operator/(const Size& divisor) const {
  const auto [whole, rest] = Split(divisor);
  if (rest.IsBelow(divisor)) return whole;
  if (const Size step = rest.CommonStep(divisor); step != 1) {
    return whole + rest.Split(step).whole / (divisor / step);
  }
  if (const Atom* digit = rest.SoleDigit();
      digit != nullptr && digit->modulus.ExactlyOver(divisor)) {
    return whole + Digit(digit->a, digit->divisor * divisor, digit->modulus / divisor);
  }
  return whole + Digit(rest, divisor, 0);
}

Index Index::operator%(const Size& divisor) const {
  Index rest = Split(divisor).rest;
  if (rest.IsBelow(divisor)) return rest;
  if (const Size step = rest.CommonStep(divisor); step != 1) {
    const Parts steps = rest.Split(step);
    return steps.whole % (divisor / step) * step + steps.rest;
  }
  if (const Atom* digit = rest.SoleDigit();
      digit != nullptr && digit->modulus.ExactlyOver(divisor)) {
    return Digit(digit->a, digit->divisor, divisor);
  }
  return Digit(rest, 1, divisor);
}

Size Index::Bound(bool is_upper) const {
  Size bound = constant_;
  for (const auto& [atom, factor] : terms_) {
    if (factor.min() >= 0) {
      bound += factor * (is_upper ? atom->max : atom->min);
    } else if (factor.max() <= 0) {
      bound += factor * (is_upper ? atom->min : atom->max);
    } else {
      bound += (is_upper ? Size::Max : Size::Min)(factor * atom->min, factor * atom->max);
    }
  }
  return bound;
}

Size Index::lower() const { return Bound(false); }
Size Index::upper() const { return Bound(true); }

bool Index::FitsInt32() const {
  const auto fits = [](const Size& value) {
    return value.min() >= -INT32_MAX && value.max() <= INT32_MAX;
  };
  return min() >= -INT32_MAX && max() <= INT32_MAX && fits(constant_) &&
         std::all_of(terms_.begin(), terms_.end(), [&](const Term& term) {
           return fits(term.factor) && term.atom->a.FitsInt32() && term.atom->b.FitsInt32();
         });
}

const Index::Atom* Index::SoleDigit() const {
  const bool is_sole = constant_ == 0 && terms_.size() == 1 && terms_[0].factor == 1;
  return is_sole && terms_[0].atom->kind == Atom::Kind::kDigit ? terms_[0].atom.get() : nullptr;
}

bool Index::operator==(const Index& other) const {
  return constant_ == other.constant_ &&
         std::equal(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(),
                    [](const Term& a, const Term& b) {
                      return a.factor == b.factor && a.atom->key == b.atom->key;
                    });
}

int64_t Index::Cost() const {
  constexpr int kDivision = 4;  // By a constant, which becomes a multiplication and shifts.
  int64_t cost = constant_ != 0 ? 1 : 0;
  for (const auto& [atom, factor] : terms_) {
    cost += (factor == 1 || factor == -1 ? 1 : 2) + atom->a.Cost() + atom->b.Cost();
    if (atom->kind == Atom::Kind::kMin) ++cost;
    cost += (atom->divisor != 1 ? kDivision : 0) + (atom->modulus != 0 ? kDivision : 0);
  }
  return cost;
}

bool Index::depends_on_lane() const {
  return std::any_of(terms_.begin(), terms_.end(),
                     [](const Term& term) { return term.atom->depends_on_lane; });
}

Index Index::AtLane(int lane) const {
  Index sum = constant_;
  for (const auto& [atom, factor] : terms_) {
    Index value;
    if (!atom->depends_on_lane) {
      value.terms_.push_back({.atom = atom, .factor = 1});
    } else if (atom->kind == Atom::Kind::kLane) {
      value = Index(lane);
    } else if (atom->kind == Atom::Kind::kPerLane) {
      value = Variable(atom->key + "." + "xyzw"[lane], atom -> max + 1);
    } else if (atom->kind == Atom::Kind::kMin) {
      value = Min(atom->a.AtLane(lane), atom->b.AtLane(lane));
    } else {
      value = atom->a.AtLane(lane) / atom->divisor;
      if (atom->modulus != 0) value = value % atom->modulus;
    }
    sum = sum + value * factor;
  }
  return sum;
}

std::optional<Index> Index::AsVector(int lanes) const {
  const Index start = *this - Lane(lanes);
  if (start.depends_on_lane() || !(start % lanes == 0)) return std::nullopt;
  return start / lanes;
}

std::string Index::Text(absl::FunctionRef<std::string(const Size&)> number) const {
  std::string text;
  const auto append_sign = [&text](const Size& value) {
    const bool is_negative = value != 0 && value.max() <= 0;
    text += text.empty() ? (is_negative ? "-" : "") : (is_negative ? " - " : " + ");
    return is_negative ? -value : value;
  };
  for (const auto& [atom, factor] : terms_) {
    const Size magnitude = append_sign(factor);
    text += atom->Text(number);
    if (magnitude != 1) absl::StrAppend(&text, " * ", number(magnitude));
  }
  if (constant_ != 0 || text.empty()) {
    const Size magnitude = append_sign(constant_);
    text += number(magnitude);
  }
  return text;
}

}  // namespace ingot
