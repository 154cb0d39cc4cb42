#pragma once

#include <stdexcept>

namespace waybill::postgres {

// Why the server would refuse or change a text: the end of the sentence "<value> ...".
class Flaw : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace waybill::postgres
