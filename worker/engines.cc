#include "worker/engines.h"

#include "worker/postgres/postgres.h"
#include "worker/sqlite/sqlite.h"

namespace waybill {

EngineParts parts_of(Engine engine) {
  switch (engine) {
    case Engine::sqlite: return {sqlite::make_target, sqlite::encode_frame};
    case Engine::postgresql: return {postgres::make_target, postgres::encode_frame};
  }
  throw Error(codes::internal_error, "a target of no known engine");
}

}  // namespace waybill
