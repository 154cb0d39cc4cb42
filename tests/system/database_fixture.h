#pragma once

#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace waybill::test {

// Loads from one database into another, both PostgreSQL unless a test replaces one.
class DatabaseFixture : public testing::Test {
 protected:
  Arguments copy_command(const Arguments& flags) const {
    Arguments all{"load", source->url(), target->url()};
    all.insert(all.end(), flags.begin(), flags.end());
    return all;
  }
  Json copy(const Arguments& flags, int status = 0) const {
    return sandbox.json(copy_command(flags), status);
  }

  // Returns the error's message.
  std::string refused(const Arguments& flags, int status, const std::string& code) const {
    const Json report = copy(flags, status);
    EXPECT_EQ(report.at("error").at("code"), code) << report;
    EXPECT_THAT(target->stages(), testing::IsEmpty());
    return report.at("error").at("message");
  }

  void expect_same(const std::string& query) const {
    EXPECT_EQ(target->query(query), source->query(query)) << query;
  }

  std::unique_ptr<TestTarget> source = make_target(Engine::postgres);
  std::unique_ptr<TestTarget> target = make_target(Engine::postgres);
  Sandbox sandbox;
};

}  // namespace waybill::test
