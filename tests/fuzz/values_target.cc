// Three bytes choose the rule. The rest is a value, perhaps after a pattern and a line break.

#include <array>

#include "common/values/date_pattern.h"
#include "common/values/numbers.h"
#include "common/values/strings.h"
#include "common/values/times.h"
#include "tests/fuzz/target.h"

namespace waybill::fuzz {
namespace {

template <class Value, class Write>
Misfit respell_by(Misfit (*read)(std::string_view, const ValueRule&, Value&), Write write,
                  std::string_view text, const ValueRule& rule, std::string& canonical) {
  Value value{};
  const Misfit misfit = read(text, rule, value);
  std::array<char, kUuidBytes> out{};
  if (misfit == Misfit::none) canonical.assign(out.data(), write(value, out.data()));
  return misfit;
}

Misfit respell(std::string_view text, const ValueRule& rule, std::string& canonical) {
  bool boolean = false;
  int64_t integer = 0;
  double real = 0;
  Decimal decimal;
  Misfit misfit = Misfit::none;
  switch (rule.type.kind) {
    case Kind::date: return respell_by(read_date, write_date, text, rule, canonical);
    case Kind::time: return respell_by(read_time, write_time, text, rule, canonical);
    case Kind::timestamp:
    case Kind::timestamp_tz:
      return respell_by(read_timestamp, write_timestamp, text, rule, canonical);
    case Kind::uuid: return respell_by(read_uuid, write_uuid, text, rule, canonical);
    case Kind::boolean: return read_boolean(text, rule, boolean);
    case Kind::real: return read_real(text, rule, real);
    case Kind::bytes: return read_bytes(text, rule, std::string(text.size() / 2, 0).data());
    case Kind::integer:
      misfit = read_integer(text, rule, integer);
      canonical = std::to_string(integer);
      return misfit;
    case Kind::decimal:
      misfit = read_decimal(text, rule, decimal);
      if (misfit != Misfit::none) return misfit;
      fits_double(decimal, real);
      // Writing may move the exponent, which has a limit of its own.
      if (decimal.scale > -100'000 && decimal.scale < 100'000) append_decimal(decimal, canonical);
      return misfit;
    case Kind::json:
    case Kind::text: break;
  }
  return check_text(text, rule);
}

ValueRule take_rule(std::string_view& input) {
  const unsigned type = take_byte(input);
  const unsigned size = take_byte(input);
  const unsigned style = take_byte(input);
  const bool inferred = type / 16 % 2 == 1;
  return {.type = {.kind = static_cast<Kind>(type % 16 % (static_cast<unsigned>(Kind::bytes) + 1)),
                   .bits = size % 2 == 0 ? 64U : 32U,
                   .precision = inferred ? 0 : size / 8,
                   .scale = static_cast<int32_t>(size % 8) - 2,
                   .fraction_digits = size % 10,
                   .length = size % 8},
          .spelling = {.decimal_mark = static_cast<DecimalMark>(style % 3),
                       .grouped_digits = type / 64 % 2 == 1,
                       .date_order = static_cast<DateOrder>(style / 3 % 3),
                       .timezone = std::array{"", "Europe/Berlin", "-11:30"}[style / 9 % 3],
                       .dst = static_cast<Dst>(style / 27 % 3),
                       .amount = type >= 128},
          .inferred = inferred,
          .round = type / 32 % 2 == 1};
}

void run_values(std::string_view input) {
  ValueRule rule = take_rule(input);
  if (const size_t end = input.find('\n'); end != std::string_view::npos) {
    rule.spelling.date_format = input.substr(0, end);
    input.remove_prefix(end + 1);
    try {
      rule.type.kind = pattern_kind(rule.spelling.date_format);
    } catch (const Error& error) {
      check_refusal(error);
      return;
    }
  }
  const Misfit misfit = read_and_respell(input, rule);
  require(!explain(misfit, rule).empty(), "every misfit has words");
  if (rule.type.kind == Kind::text || rule.type.kind == Kind::bytes) return;

  // A space at the end means nothing, but no fast path takes it.
  std::string fast;
  std::string general;
  respell(input, rule, fast);
  require(respell(std::string(input) + ' ', rule, general) == misfit &&
              (misfit != Misfit::none || fast == general),
          "a fast path reads what the general one does");
}

std::vector<std::string> value_seeds() {
  const auto seed = [](Kind kind, std::string_view text) {
    constexpr int kRound = 32;
    return std::string{static_cast<char>(static_cast<int>(kind) + kRound), 84, 10}.append(text);
  };
  return {seed(Kind::boolean, "Yes"),
          seed(Kind::integer, "-9223372036854775808"),
          seed(Kind::decimal, "1,234.995"),
          seed(Kind::real, "-1.5e300"),
          seed(Kind::date, "Dec 25, 2026"),
          seed(Kind::date, "25/12/9999"),
          seed(Kind::time, "11:59:59.99995 PM"),
          seed(Kind::timestamp, "0001-01-01 00:00:00.25"),
          seed(Kind::timestamp_tz, "2026-03-29T02:30:00+05:30"),
          seed(Kind::timestamp_tz, "%a %b %e %I:%M:%S.%f %p %z %Y\nSat Dec 5 9:30:00.5 pm Z 2026"),
          seed(Kind::timestamp_tz, "%s.%f\n-1.25"),
          seed(Kind::date, "%y%j\n24366"),
          seed(Kind::uuid, "{123e4567-e89b-12d3-a456-426614174000}"),
          seed(Kind::bytes, "\\x00ff")};
}

}  // namespace

Misfit read_and_respell(std::string_view text, const ValueRule& rule) {
  std::string canonical;
  const Misfit misfit = respell(text, rule, canonical);
  if (misfit != Misfit::none || canonical.empty()) return misfit;
  std::string again;
  const ValueRule exact{rule.type, {.decimal_mark = DecimalMark::point}};
  require(respell(canonical, exact, again) == Misfit::none && again == canonical,
          "a value that fits reads back, without rounding, from its canonical text");
  return misfit;
}

Target values_target() { return {run_values, value_seeds}; }

}  // namespace waybill::fuzz
