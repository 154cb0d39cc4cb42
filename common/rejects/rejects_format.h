#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The file of --rejects. Its rows are as their source wrote them, between lines of Waybill's:
//
//   #waybill rejects 1 of job 5f0c1d2e3a4b6978
//   #waybill rows csv header delimiter=,
//   id,amount
//   #waybill reject: orders.csv, line 3, column "amount" (bigint): "ten" is not an integer
//   2,ten
//   #waybill end
//
// Each `rows` line opens a section, whose rows share a dialect and a header.
namespace waybill::rejects {

inline constexpr std::string_view kMark = "#waybill ";
inline constexpr std::string_view kTitle = "#waybill rejects ";
inline constexpr std::string_view kSection = "#waybill rows ";
inline constexpr std::string_view kReason = "#waybill reject: ";
inline constexpr std::string_view kEnd = "#waybill end\n";
// Goes before any line of a row that itself starts with kMark.
inline constexpr std::string_view kVerbatim = "#waybill >";

// How the rows of a section are written.
struct Dialect {
  std::string delimiter;  // Empty for JSON Lines.
  bool header = false;
  std::string quote;  // This and the escape are as their flags have them.
  std::string escape;

  bool operator==(const Dialect&) const = default;
};

// These two end with a line break.
std::string title_line(std::string_view job);
std::string section_line(const Dialect& dialect);

// These two take a line without its ending, and give nothing for one that is not of their kind. A
// title of a later version is `format_too_new`.
std::optional<std::string> job_of_title(std::string_view line);
std::optional<Dialect> dialect_of_section(std::string_view line);

// What an open file is, as a place for rejects.
struct Occupancy {
  enum class State : uint8_t { discards, empty, rejects, foreign };

  State state = State::foreign;
  std::string job;     // Whose rejects it holds.
  bool whole = false;  // They were written to their end.
};

Occupancy inspect(int descriptor);

}  // namespace waybill::rejects
