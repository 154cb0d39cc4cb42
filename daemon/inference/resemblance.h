#pragma once

#include <cstdint>
#include <string_view>

namespace waybill {

// What a person would take one value for, whatever its spelling.
enum class Sort : uint8_t { word, number, moment, boolean, uuid };
Sort sort_of(std::string_view text);

// What a column's first values look like to a person. It chooses no type; it finds the columns of
// text that their author probably meant as something else, so that a warning can say why not.
class Resemblance {
 public:
  enum class Look : uint8_t {
    text,
    numbers,          // But for a few values.
    dates,            // Likewise.
    adorned_numbers,  // $1.50, 12 kg, (250)
    other_dates,      // 25/12/26, 2026-12-25 9h30
  };

  bool done() const;
  void observe(std::string_view text);

  Look look() const;

 private:
  uint32_t seen_ = 0;
  uint32_t numbers_ = 0;
  uint32_t dates_ = 0;
  uint32_t adorned_ = 0;
  uint32_t other_dates_ = 0;
};

}  // namespace waybill
