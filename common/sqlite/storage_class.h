#pragma once

#include <string_view>

// What SQLite does to a value as it stores it, and how a copy from one SQLite to another keeps each
// value as it is stored.
namespace waybill::sqlite {

// INTEGER, TEXT, BLOB, REAL or NUMERIC.
std::string_view affinity(std::string_view declared);

// True if numeric affinity would turn the text into a number.
bool looks_numeric(std::string_view text);

// A source's column has this among its declaration's notes unless its type says how each of its
// values is stored. The note is a declared type whose affinity changes none of them, and in a row
// each value follows its StorageClass.
inline constexpr std::string_view kCopyAsNote = "copy as";

enum class StorageClass : char {
  integer = 'i',
  real = 'r',
  text = 't',
  blob = 'b',
  empty_text = 'e',  // In a column of bytes, where it is spelled as no bytes.
};

}  // namespace waybill::sqlite
