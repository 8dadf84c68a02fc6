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
  int64_t min = 0;
  int64_t max = 0;
  bool depends_on_lane = false;
  std::string key;  // Equal atoms have equal keys. A variable's is its name.

  // A digit is `a / divisor % modulus`, where `a` is never negative and a modulus of 0 is none.
  Index a;
  Index b;
  int64_t divisor = 1;
  int64_t modulus = 0;

  std::string Text(absl::FunctionRef<std::string(int64_t)> number) const {
    if (kind == Kind::kMin) return absl::StrCat("min(", a.Text(number), ", ", b.Text(number), ")");
    if (kind != Kind::kDigit) return key;
    std::string text = a.Text(number);
    if (divisor != 1) text = absl::StrCat("QUOTIENT(", text, ", ", divisor, ")");
    if (modulus != 0) text = absl::StrCat("MODULO(", text, ", ", modulus, ")");
    return text;
  }
};

// whole * divisor + rest, where the least value of `rest` lies in [0, divisor).
struct Index::Parts {
  Index whole;
  Index rest;
};

namespace {

std::string Literal(int64_t value) { return absl::StrCat(value); }

int64_t FloorDivide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

Index Index::Of(Atom atom) {
  if (atom.min == atom.max) return atom.min;
  atom.key = atom.Text(Literal);
  Index index;
  index.terms_.push_back({std::make_shared<const Atom>(std::move(atom)), 1});
  return index;
}

Index Index::Variable(const std::string& name, int64_t count) {
  return Of({.max = count - 1, .key = name});
}

Index Index::Lane(int count) {
  return Of({.kind = Atom::Kind::kLane, .max = count - 1, .depends_on_lane = true, .key = "lane"});
}

Index Index::PerLane(const std::string& vector_name, int64_t count) {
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
             .min = std::min(a.min(), b.min()),
             .max = std::min(a.max(), b.max()),
             .depends_on_lane = a.depends_on_lane() || b.depends_on_lane(),
             .a = a,
             .b = b});
}

Index Index::Digit(const Index& of, int64_t divisor, int64_t modulus) {
  if (of.max() / divisor < modulus) modulus = 0;
  if (divisor == 1 && modulus == 0) return of;
  return Of({.kind = Atom::Kind::kDigit,
             .min = modulus == 0 ? of.min() / divisor : 0,
             .max = modulus == 0 ? of.max() / divisor : modulus - 1,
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

Index Index::operator*(int64_t factor) const {
  if (factor == 0) return 0;
  Index product = *this;
  product.constant_ *= factor;
  for (Term& term : product.terms_) term.factor *= factor;
  return product;
}

Index::Parts Index::Split(int64_t divisor) const {
  Parts parts = {.rest = constant_};
  for (const Term& term : terms_) {
    if (term.factor % divisor == 0) {
      parts.whole.terms_.push_back({term.atom, term.factor / divisor});
    } else {
      parts.rest.terms_.push_back(term);
    }
  }
  parts.whole.constant_ = FloorDivide(parts.rest.min(), divisor);
  parts.rest.constant_ -= parts.whole.constant_ * divisor;
  return parts;
}

// A factor of `divisor` such that this is a multiple of it plus less than it, or 1. The small part
// then cannot affect the quotient: (4 * x + lane) / 64 is x / 16.
int64_t Index::CommonStep(int64_t divisor) const {
  int64_t best = 1;
  for (const Term& term : terms_) {
    const int64_t step = std::gcd(term.factor, divisor);
    if (step > best && Split(step).rest.max() < step) best = step;
  }
  return best;
}

const Index::Atom* Index::SoleDigit() const {
  const bool is_sole = constant_ == 0 && terms_.size() == 1 && terms_[0].factor == 1;
  return is_sole && terms_[0].atom->kind == Atom::Kind::kDigit ? terms_[0].atom.get() : nullptr;
}

Index Index::operator/(int64_t divisor) const {
  const auto [whole, rest] = Split(divisor);
  if (rest.max() < divisor) return whole;
  if (const int64_t step = rest.CommonStep(divisor); step > 1) {
    return whole + rest.Split(step).whole / (divisor / step);
  }
  if (const Atom* digit = rest.SoleDigit(); digit != nullptr && digit->modulus % divisor == 0) {
    return whole + Digit(digit->a, digit->divisor * divisor, digit->modulus / divisor);
  }
  return whole + Digit(rest, divisor, 0);
}

Index Index::operator%(int64_t divisor) const {
  Index rest = Split(divisor).rest;
  if (rest.max() < divisor) return rest;
  if (const int64_t step = rest.CommonStep(divisor); step > 1) {
    const Parts steps = rest.Split(step);
    return steps.whole % (divisor / step) * step + steps.rest;
  }
  if (const Atom* digit = rest.SoleDigit(); digit != nullptr && digit->modulus % divisor == 0) {
    return Digit(digit->a, digit->divisor, divisor);
  }
  return Digit(rest, 1, divisor);
}

bool Index::operator==(const Index& other) const {
  return constant_ == other.constant_ &&
         std::equal(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(),
                    [](const Term& a, const Term& b) {
                      return a.factor == b.factor && a.atom->key == b.atom->key;
                    });
}

int64_t Index::min() const {
  int64_t least = constant_;
  for (const auto& [atom, factor] : terms_) least += factor * (factor > 0 ? atom->min : atom->max);
  return least;
}

int64_t Index::max() const { return -(*this * -1).min(); }

bool Index::FitsInt32() const {
  const auto fits = [](int64_t value) { return value >= -INT32_MAX && value <= INT32_MAX; };
  return fits(min()) && fits(max()) && fits(constant_) &&
         std::all_of(terms_.begin(), terms_.end(), [&](const Term& term) {
           return fits(term.factor) && term.atom->a.FitsInt32() && term.atom->b.FitsInt32();
         });
}

int64_t Index::Cost() const {
  constexpr int kDivision = 4;  // By a constant, which becomes a multiplication and shifts.
  int64_t cost = constant_ != 0 ? 1 : 0;
  for (const auto& [atom, factor] : terms_) {
    cost += (std::abs(factor) == 1 ? 1 : 2) + atom->a.Cost() + atom->b.Cost();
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
      value.terms_.push_back({atom, 1});
    } else if (atom->kind == Atom::Kind::kLane) {
      value = lane;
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

std::string Index::Text(absl::FunctionRef<std::string(int64_t)> number) const {
  std::string text;
  const auto append_sign = [&text](int64_t value) {
    text += text.empty() ? (value < 0 ? "-" : "") : (value < 0 ? " - " : " + ");
    return std::abs(value);
  };
  for (const auto& [atom, factor] : terms_) {
    const int64_t magnitude = append_sign(factor);
    text += atom->Text(number);
    if (magnitude != 1) absl::StrAppend(&text, " * ", number(magnitude));
  }
  if (constant_ != 0 || text.empty()) {
    const int64_t magnitude = append_sign(constant_);
    text += number(magnitude);
  }
  return text;
}

}  // namespace ingot
