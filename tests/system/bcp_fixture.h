#pragma once

#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace waybill::test {

// Loads into the table `t` of bcp:out.
class BcpFixture : public testing::Test {
 protected:
  static Arguments command(const Arguments& flags = {}, const std::string& source = "in.csv") {
    Arguments all{"load", source, "bcp:out", "--table", "t", "--json"};
    all.insert(all.end(), flags.begin(), flags.end());
    return all;
  }

  static Json report_of(const Outcome& outcome, int status = 0) {
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.json();
  }

  Json load(std::string_view csv, const Arguments& flags = {}, int status = 0) {
    sandbox.write("in.csv", csv);
    return report_of(sandbox.run(command(flags)), status);
  }

  // Returns "code: message".
  std::string refusal(std::string_view csv, const Arguments& flags, int status) {
    const Json error = load(csv, flags, status).at("error");
    EXPECT_THAT(stages(), testing::IsEmpty());
    return error.at("code").get<std::string>() + ": " + error.at("message").get<std::string>();
  }

  std::string published(const std::string& name) const {
    return read_file(sandbox.path("out/" + name));
  }

  std::vector<std::string> stages() const {
    std::vector<std::string> names = files_under(sandbox.path("out"));
    std::erase_if(names,
                  [](const std::string& name) { return name.find("-stage") == std::string::npos; });
    return names;
  }

  // The one stage's data.
  std::filesystem::path staged_rows() const {
    return sandbox.path("out/" + stages().at(0) + "-rows");
  }

  // A CSV of one column, and the data file that it gives as a nullable int.
  static std::string numbers(int first, int last) {
    std::string csv = "n\n";
    for (int n = first; n <= last; ++n) csv += std::to_string(n) + "\n";
    return csv;
  }
  static std::string native_numbers(int first, int last) {
    std::string bytes;
    for (int n = first; n <= last; ++n)
      bytes += '\x04' + std::string(reinterpret_cast<char*>(&n), 4);
    return bytes;
  }

  Sandbox sandbox;
};

}  // namespace waybill::test
