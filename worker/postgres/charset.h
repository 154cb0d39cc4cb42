#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>

namespace waybill::postgres {

// The characters that a database's encoding has.
class Charset {
 public:
  // As Encoding::charset has it.
  explicit Charset(std::string name);

  // Throws Flaw for the first character that the database lacks. `length` is the column's, if it
  // has one, since a database without an encoding counts that in bytes.
  void check(std::string_view text, size_t length = 0) const;

 private:
  std::string name_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};  // None takes all.
};

}  // namespace waybill::postgres
