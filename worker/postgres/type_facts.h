#pragma once

#include <string>
#include <vector>

#include "worker/postgres/catalog.h"

namespace waybill::postgres {

// What a type is made of.
struct TypeFacts {
  enum class Is : uint8_t { other, domain, labels, array, range, multirange, composite };

  Is kind = Is::other;
  std::vector<TypeId> members;  // The base type, the element, the bounds' type or the fields.
  std::vector<std::string> labels;
  std::string modified;  // Its name with the modifier,
  std::string plain;     // and without.
};

TypeFacts facts_of(Transaction& transaction, TypeId type);

}  // namespace waybill::postgres
