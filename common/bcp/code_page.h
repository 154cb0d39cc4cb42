#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waybill::bcp {

inline constexpr uint32_t kLatin1 = 1252;
inline constexpr uint32_t kUtf8 = 65'001;
inline constexpr std::string_view kLatin1Collation = "SQL_Latin1_General_CP1_CI_AS";

// Only letters, digits and underscores, so that it is safe in SQL and in a format file.
bool is_collation_name(std::string_view name);

// The code page of narrow text under a collation. Nothing if the name is not known, or if the
// collation is for Unicode alone.
std::optional<uint32_t> code_page_of(std::string_view collation);

// A character takes one byte or two in these.
constexpr bool is_double_byte(uint32_t code_page) {
  return code_page == 932 || code_page == 936 || code_page == 949 || code_page == 950;
}

// Converts between UTF-8 and one of Windows's code pages, exactly or not at all.
class CodePage {
 public:
  // Lives as long as the process, and serves any thread. Throws `unsupported_type`.
  static const CodePage& numbered(uint32_t number);

  // Writes valid UTF-8 `text`, which gets no longer. Returns the end of what it wrote, or null if
  // the code page lacks a character.
  char* encode(std::string_view text, char* out) const;

  // Appends as UTF-8. False if the bytes are not text in this code page.
  bool decode(std::string_view bytes, std::string& out) const;

 private:
  explicit CodePage(uint32_t number);

  // By code, which is a byte or else a lead byte × 256 + the next, and the other way. Outside
  // ASCII, 0 is none. Both are empty for UTF-8.
  std::vector<char16_t> characters_;
  std::vector<uint16_t> codes_;
};

}  // namespace waybill::bcp
